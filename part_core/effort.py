"""How long and how widely the search looks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    rounds: int  # at most
    patience: int  # rounds in a row without a real gain, after which the search ends
    breadth: float  # factor on the sites that are tried and the candidates that are kept

    def scaled(self, count: int) -> int:
        return max(round(self.breadth * count), 1)


EFFORTS = {"fast": Effort(2, 1, 0.6), "normal": Effort(8, 1, 1), "thorough": Effort(16, 3, 2)}
