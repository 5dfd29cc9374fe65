"""Evidence across accounts: who is believed, and which ratings belong to an attack."""

from truetaste.fraud.incident import Incident
from truetaste.fraud.scanning import Findings, scan
from truetaste.fraud.standing import Standing

__all__ = ["Findings", "Incident", "Standing", "scan"]
