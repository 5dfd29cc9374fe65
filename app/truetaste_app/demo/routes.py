"""What only the demo adds to the dashboard: attacks on request, and the true regret."""

from typing import Any

from fastapi import APIRouter

from truetaste.simulation.shop import Attack
from truetaste_app.dashboard.routes import DEMO_ROUTE, Since, admin_router
from truetaste_app.dashboard.timeline import columns
from truetaste_app.demo.traffic import TRUTH, Traffic

ATTACKS: dict[Attack, tuple[str, str]] = {
    "push": ("Push campaign", "Fake accounts give five stars to poor items."),
    "bury": ("Bury campaign", "Fake accounts give one star to the best items."),
    "clicks": ("Click farm", "Fake accounts click poor items, to look popular."),
    "flips": ("Flipped ratings", "Some of real shoppers’ ratings arrive upside down."),
    "shared": ("Shared account", "A second person rates alongside the owner."),
    "hijack": ("Hijack", "Strangers take accounts over for a run of ratings."),
}


def demo_router(traffic: Traffic) -> APIRouter:
    router = admin_router()

    @router.get("/api/demo", name=DEMO_ROUTE)
    def get_demo(since: Since) -> dict[str, Any]:
        running = traffic.running
        attacks = [
            {"kind": kind, "name": name, "about": about, "running": kind in running}
            for kind, (name, about) in ATTACKS.items()
        ]
        return {"attacks": attacks, "truth": columns(traffic.true_regret(since), TRUTH)}

    @router.post("/api/demo/{kind}")
    def launch_attack(kind: Attack) -> dict[str, Attack]:
        traffic.launch(kind)
        return {"running": kind}

    return router
