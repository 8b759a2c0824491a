"""How each configuration is trained, and the switches of the paper's Table 3."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from part_core.errors import InputError
from part_core.paper.network.architecture import PAPER_384, PAPER_768, SMALL, Architecture


@dataclass(frozen=True)
class Prices:
    """The weights of Eq. 5, 7 and 9. The defaults are the paper's."""

    match_retrieval: float = 3
    match_translation: float = 1
    match_segmentation: float = 1
    match_dice: float = 0
    translation: float = 1
    rotation_chamfer: float = 10
    geodesic: float = 0.1
    soft_chamfer: float = 10
    retrieval: float = 1
    segmentation: float = 0.1
    dice: float = 0
    drafts: float = 0
    empty: float = 1  # of an unmatched query in the retrieval loss, against 1 for a matched one
    symmetries: int | None = 24  # how many of symmetry.QUATERNIONS count; None for all
    chamfer_points: int = 128  # of a part


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's (section 4.2)."""

    architecture: Architecture
    prices: Prices = field(default_factory=Prices)
    samples: int = 2_000_000  # of the whole run, over which the learning rate falls
    batch: int = 16  # for each process
    library: int = 20
    points: int = 10_000  # of a target, at which the losses are taken
    rate: float = 8e-5  # of AdamW
    muon_rate: float = 0  # for hidden matrices, with a flat schedule that ends in a ramp; 0 for AdamW alone
    decay: float = 1e-4
    generated: float = 0  # share of generated assemblies
    varied: float = 0  # share of the real ones that are stretched and have parts swapped
    forms: tuple[float, float, float] = (1, 0, 0)  # shares of clouds, skins and scans
    remainders: float = 0  # share of showings with only a few of the instances
    reuse: int = 1  # times that a specimen is shown, each at another heading, size and library

    def ablated(self, switches: Iterable[str]) -> "Recipe":
        architecture, prices = self.architecture, self.prices
        for switch in sorted(switches, key="aids".__ne__):  # that one resets the prices
            match switch:
                case "a-matrix":
                    architecture = replace(architecture, a_matrix=False)
                case "fusion":
                    architecture = replace(architecture, fusion=False)
                case "symmetry":
                    prices = replace(prices, symmetries=1)
                case "pose":
                    prices = replace(
                        prices,
                        match_translation=0,
                        translation=0,
                        rotation_chamfer=0,
                        geodesic=0,
                        soft_chamfer=0,
                    )
                case "aids":
                    architecture = replace(architecture, aids=False)
                    prices = Prices(chamfer_points=prices.chamfer_points)
                case _:
                    raise InputError(f"without: {switch!r} is not among {', '.join(ABLATIONS)}")
        return replace(self, architecture=architecture, prices=prices)


ABLATIONS = ("a-matrix", "fusion", "symmetry", "pose", "aids")
RECIPES = {
    "small": Recipe(
        SMALL,
        Prices(
            match_retrieval=0.5,
            match_dice=3,
            translation=2,
            rotation_chamfer=2,
            geodesic=1,
            soft_chamfer=1,
            retrieval=0.5,
            segmentation=0.7,
            dice=2.5,
            drafts=5,
            empty=0.3,
            symmetries=None,
            chamfer_points=16,
        ),
        samples=600_000,
        batch=12,
        points=768,
        rate=3e-3,
        muon_rate=5e-3,
        decay=0.03,
        generated=0.7,
        varied=0.8,
        forms=(0.55, 0.25, 0.2),
        remainders=0.2,
        reuse=20,
    ),
    "paper-384": Recipe(PAPER_384),
    "paper-768": Recipe(PAPER_768),
}
