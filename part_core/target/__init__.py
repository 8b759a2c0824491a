"""A target before any part is tried: its samples, free space, background and tiles."""
