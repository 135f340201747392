"""Plots a field of the last step of a 2-D WarpX run: python warpx.py diags/openpmd.bp5 field.png"""

import sys

import matplotlib.pyplot as plt
import xarray

index = f"{sys.argv[1]}/md.idx"  # Unlike the folder, it shows dask that a run has grown.
mesh = xarray.open_dataset(index, engine="bp5", group="data/fields/E", step=-1)
field = mesh["x"].rename("$E_x$ (V/m)")
for axis, label in enumerate(mesh.axisLabels):
    cells = field[field.dims[axis]] + field.position[axis]
    field[cells.name] = mesh.gridGlobalOffset[axis] + mesh.gridSpacing[axis] * cells
    field = field.rename({cells.name: label})
field.plot.imshow()
plt.savefig(sys.argv[2])
