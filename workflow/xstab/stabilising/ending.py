"""From the chosen candidate to its files and its audit."""

from dataclasses import dataclass, replace

import numpy as np

from xstab.audit.conclusions import conclude
from xstab.audit.evidence import identify
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.models import from_models
from xstab.audit.gathering.plans import features_of
from xstab.audit.result import Comparison
from xstab.data.rows import named
from xstab.stabilising.candidates import KEEP, RETRAIN, Candidate
from xstab.stabilising.judge import beside_old, in_place_of_challenger
from xstab.stabilising.ledger import Ledger, Standing
from xstab.stabilising.parts import Part
from xstab.stabilising.rare import with_known_levels
from xstab.stabilising.shipping import Shipment, ship


@dataclass(frozen=True)
class Ending:
    shipment: Shipment
    result: Candidate | None = None  # as it came back from its file, unless it is one of the two
    standing: Standing | None = None  # of the model to use, by the plans that were issued


def ended(whole: Matchup, chosen: Candidate | None, ledger: Ledger | None) -> Ending:
    """Each file is also tried at the targets of the issued plans, and at their riskiest points."""
    if chosen is None:
        return Ending(Shipment(None, [], {}))
    if chosen.method == KEEP:
        standing = Standing.of(ledger.plans, whole, side=0) if ledger else None
        return Ending(Shipment(chosen.build(), [], {}), standing=standing)
    tables = [ledger.plans.followed[features_of(whole)]] if ledger and ledger.plans else []
    matchup = with_known_levels(beside_old(whole, chosen), tables)
    standing = Standing.of(ledger.plans, matchup) if ledger else None
    shipment = ship(matchup, np.vstack([standing.targets, standing.riskiest]) if standing else None)
    if chosen.method == RETRAIN:
        return Ending(replace(shipment, model=chosen.build()), standing=standing)
    return Ending(shipment, replace(chosen, build=lambda: shipment.model), standing)


def audit_of(
    whole: Matchup, part: Part, candidate: Candidate, limits: dict[str, float]
) -> Comparison:
    """With the part's options. Rows keep the ids that they have in the whole table."""
    model = candidate.build()
    options = in_place_of_challenger(part.matchup, model, candidate.threshold)
    if candidate.method == KEEP:
        sides = {f"new_{name}": value for name, value in options.side(0)._asdict().items()}
        options = options.model_copy(update=sides)
    evidence = from_models(whole.old.original, model, part.matchup.given, options)
    ids = identify(named(whole.given), options)[0].iloc[part.positions].reset_index(drop=True)
    return conclude(replace(evidence, ids=ids), options, limits)
