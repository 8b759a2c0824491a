"""Work on an existing result: redoing some of it, and the runners-up of one placement."""
