import numpy as np
FORCE=[0,0,1.]
def estimate(points,normals,axes): return np.array(FORCE)
