"""The ctypes mirrors of the libraries' structs, against the C compiler's view of the headers."""

import ctypes
import subprocess

from torch_launch import HERE


def test_the_mirrors_match_the_headers(tmp_path):
    from lockstep import _inference
    from lockstep.torch import _reducer, _transport, _world

    lines = ["#include <lockstep/lockstep.h>", "#include <lockstep/potential.h>"]
    for struct, mirror in (
        ("ls_transport", _transport.TransportTable),
        ("ls_world_options", _world.WorldOptions),
        ("ls_workspace_options", _inference._Options),
        ("ls_atoms", _inference.Atoms),
        ("ls_results", _inference.Results),
    ):
        lines.append(f'_Static_assert(sizeof({struct}) >= {ctypes.sizeof(mirror)}, "{struct}");')
        for name, _ in mirror._fields_:
            field = getattr(mirror, name)
            lines.append(f'_Static_assert(offsetof({struct}, {name}) == {field.offset}, "{name}");')
            lines.append(f'_Static_assert(sizeof(({struct}){{0}}.{name}) == {field.size}, "{name}");')
    constants = {
        name: value for name, value in (vars(_reducer) | vars(_transport)).items() if name[:3] == "LS_"
    }
    assert len(constants) == 5
    lines += [f'_Static_assert({name} == {value}, "{name}");' for name, value in constants.items()]
    (tmp_path / "mirrors.c").write_text("\n".join(lines))
    subprocess.run(
        ["cc", "-fsyntax-only", f"-I{HERE.parents[1]}/include", tmp_path / "mirrors.c"], check=True
    )
