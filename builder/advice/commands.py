"""The command that builds a target."""

from dataclasses import replace

from builder.compat.arch import spell
from builder.compat.version import Version
from builder.errors import InputError
from builder.matrix.cells import Target
from builder.matrix.model import Axes, Matrix
from builder.matrix.plan import make_plan
from builder.matrix.resolver import Resolver
from builder.matrix.selection import Selection


def build_arguments(target: Target, matrix: Matrix) -> list[str]:
    """It names the version and cuDNN only where the matrix would give others, or several."""
    stack, release = target.stack, target.release
    cudnn = stack.cudnn
    cudnns = [cudnn.cut(1), cudnn.cut(2)] if isinstance(cudnn, Version) else [cudnn]
    version = (release.version,)
    shortest = Axes(arch=(stack.archs,), cuda=(stack.cuda.cut(2),))
    shortest = replace(shortest, version=version) if stack.needs.code else shortest
    choices = [shortest, replace(shortest, version=version)]
    choices += [replace(each, cudnn=(value,)) for value in cudnns for each in choices]
    axes = next((each for each in choices if _selects(each, target, matrix)), choices[-1])
    return [
        *("build", release.framework, "--arch", spell(stack.archs)),
        *(word for each in axes.version for word in ("--version", each)),
        *("--cuda", str(axes.cuda[0])),
        *(word for each in axes.cudnn for word in ("--cudnn", str(each))),
        *(("--driver", str(stack.driver)) if stack.driver else ()),
        *(("--allow-jit",) if any(finding.verdict for finding in target.findings) else ()),
    ]


def _selects(axes: Axes, target: Target, matrix: Matrix) -> bool:
    stack = target.stack
    resolver = Resolver(matrix=matrix, driver=stack.driver, allow_jit=stack.allow_jit)
    try:
        plan = make_plan(resolver, Selection(patterns=(target.release.framework,), axes=axes))
    except InputError:
        return False
    return {each.cell.stem("") for each in plan.targets} == {target.cell.stem("")}
