"""Evidence across accounts: who is believed, and which ratings belong to an attack.

Each constant gives its origin. "Tuned" means set by hand against the simulated attacks of
`benchmarks.fake_accounts`, on other seeds than it reports. So were the numbers in formulas.
"""

from truetaste.fraud.decision.reputation import Reputation
from truetaste.fraud.incidents.incident import Incident
from truetaste.fraud.scanning import Findings, Report, scan

__all__ = ["Findings", "Incident", "Report", "Reputation", "scan"]
