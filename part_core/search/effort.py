"""How long and how widely the search looks."""

from dataclasses import dataclass

UNSETTLED = 0.12  # share of the surface that lies off every part, from which the search does all it can
PERSISTENCE = 3  # factor on the patience then
NARROWEST = 0.35  # factor on the breadth when nothing is left


@dataclass(frozen=True)
class Effort:
    rounds: int  # at most
    patience: int  # rounds in a row without a real gain, after which the search ends
    breadth: float  # factor on the sites that are tried and the candidates that are kept

    def for_remainder(self, share: float) -> "Effort":
        patience = round(self.patience * (1 + (PERSISTENCE - 1) * min(share / UNSETTLED, 1) ** 2))
        return Effort(self.rounds, patience, self.breadth * min(max(share / UNSETTLED, NARROWEST), 1))

    def scaled(self, count: int) -> int:
        return max(round(self.breadth * count), 1)


EFFORTS = {"fast": Effort(2, 1, 0.6), "normal": Effort(8, 1, 1), "thorough": Effort(16, 3, 2)}
