"""A photo lifted to a mesh by Hunyuan3D, in an environment and a process of its own. See docs/photos.md."""
