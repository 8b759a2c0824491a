"""How large an input may be. Each limit is far above real use, and stops a damaged or mistaken file early."""

LIMITS = {
    "bytes": 8 * 10**9,  # of one file
    "triangles": 50_000_000,  # of a target or a part, with every instance counted
    "points": 150_000_000,  # or vertices, of which an STL file has three for each triangle
    "instances": 1_000_000,  # that one glTF file places
    "nodes": 3_000_000,  # of one glTF file, with or without a mesh
    "parts": 20_000,  # of a library
    "corners in a concave polygon": 20_000,
}


def excess(kind: str, count: int) -> str:
    """The cause of a refusal, or nothing if `count` is within its limit."""
    return f"it has {count:,} {kind}, and the limit is {LIMITS[kind]:,}" if count > LIMITS[kind] else ""


class LimitError(ValueError):
    """Raised where the input's name is not known. Whoever knows it makes an InputError of this."""


def require(kind: str, count: int) -> None:
    if cause := excess(kind, count):
        raise LimitError(cause)
