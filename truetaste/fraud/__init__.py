"""Evidence across accounts: who is believed, and which ratings belong to an attack."""

from truetaste.fraud.decision.reputation import Reputation
from truetaste.fraud.incidents.incident import Incident
from truetaste.fraud.scanning import Findings, Report, scan

__all__ = ["Findings", "Incident", "Report", "Reputation", "scan"]
