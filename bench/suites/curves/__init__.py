"""Curves and pairs beside boosted trees and other additive models, on real tables."""

from dataclasses import dataclass

from bench.suites.curves.contenders import BAM, CURVES, EBM, LINEAR, PAIRS, PYGAM, TREES, Peer
from bench.suites.curves.page import Standing
from bench.suites.curves.tables import POLICIES, TABLES, Table


@dataclass(frozen=True)
class Contest:
    table: Table
    peers: tuple[Peer, ...]

    @property
    def name(self) -> str:
        return self.table.name

    def prepare(self) -> None:
        for peer in self.peers:
            peer.run(self.table)

    def compare(self) -> Standing:
        table = self.table
        outcomes = {each.name: each.run(table) for each in (LINEAR, CURVES, PAIRS)}
        outcomes |= {peer.name: peer.run(table) for peer in self.peers}
        group = "policies" if table in POLICIES else "new" if table.is_fresh else "ten"
        return Standing(table.name, group, outcomes)


ROWS = [Contest(table, (TREES, EBM, BAM, PYGAM)) for table in TABLES]
ROWS += [Contest(table, (TREES,)) for table in POLICIES]
