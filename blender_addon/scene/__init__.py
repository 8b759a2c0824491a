"""Reading the scene, writing results to it, and what a .blend stores."""
