"""ArviZ's netCDF files, whether written from InferenceData or from a DataTree."""

from pathlib import Path

from posteriors.draws import arviz_groups
from posteriors.draws.convert import Contents
from posteriors.errors import InputError, listing
from posteriors.formats.files import optional, parsing, replacing
from posteriors.formats.parts import Part, Request

NETCDF = (".nc", ".nc4", ".netcdf")


def read_netcdf(path: Path, request: Request) -> Part:
    """Read the wanted variables; the others stay on disk."""
    xarray = optional("xarray", "netcdf")
    optional("h5netcdf", "netcdf")
    with parsing(path, "ArviZ netCDF"):
        opened = xarray.open_groups(path, engine="h5netcdf", decode_timedelta=False)
        try:
            groups = {name.strip("/") or "posterior": data for name, data in opened.items()}
            offered = arviz_groups.offered(groups)
            chosen = arviz_groups.choose(offered, request.variables)
            request.require_room(path, sum(each.size for each in chosen.values()))
            contents, divergences = arviz_groups.read(chosen, groups)
        finally:
            for data in opened.values():
                data.close()
    return Part(path, contents, list(offered), divergences)


def write_netcdf(contents: Contents, path: Path) -> None:
    """Write the groups ``posterior`` and, for weights and densities, ``sample_stats``."""
    xarray = optional("xarray", "netcdf")
    optional("h5netcdf", "netcdf")
    if slashed := [name for name in contents.variables if "/" in name or not name]:
        raise InputError(f"netCDF cannot hold the name(s) {listing(slashed)}; save as .parquet")
    for name, variable in contents.variables.items():
        values = variable.values
        if values.dtype.kind == "O" and not all(isinstance(each, str) for each in values.flat):
            raise InputError(f"netCDF cannot hold the mixed objects in {name}; make them all text")
    tree = xarray.DataTree.from_dict(arviz_groups.groups_of(contents))
    with replacing(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")
