"""Shortest paths from many sources in a small sparse graph: BIP's eq. 7 and GWB's eq. 10."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from salstream.jit import kernel

UNREACHED = 0x7FFF  # two such distances still fit 16 bits
LANES = 128  # sources solved together: a row of that many fits in vector registers


def geodesics(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, sources: np.ndarray, unit: float
) -> np.ndarray:
    """Path lengths from `sources` in steps of `unit`, at most `UNREACHED`, as uint16.

    The graph is given as in `Graph`, with one non-negative weight per edge. The distance between
    `sources[k]` and node n is `result[k // LANES, n, k % LANES]`.
    """
    count = len(starts) - 1
    assert len(targets) == len(weights) == starts[-1]
    steps = np.minimum(weights * np.float32(1 / unit) + np.float32(0.5), UNREACHED)
    distances = np.full((-(-len(sources) // LANES), count, LANES), UNREACHED, np.uint16)
    blocks, lanes = np.divmod(np.arange(len(sources)), LANES)
    distances[blocks, sources, lanes] = 0
    _solve(starts, targets, steps.astype(np.uint16), distances)
    return distances


@intrinsic
def _relax(_: Any, rows: Any, n: Any, targets: Any, steps: Any, first: Any, last: Any) -> Any:
    """`rows[n] = min(rows[n], rows[targets[e]] + steps[e])` for e in range(first, last).

    Returns whether the row changed. It is spelt in LLVM's portable vectors because the row then
    stays in registers from edge to edge, which is several times as fast as the loop numba makes.
    """

    def generate(context: Any, build: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), LANES)
        table, ends, costs = (
            context.make_array(signature.args[i])(context, build, args[i]).data for i in (0, 2, 3)
        )
        table = build.bitcast(table, vector.as_pointer())
        own = build.gep(table, [args[1]])
        before = build.load(own, align=2)
        least = cgutils.alloca_once_value(build, before)
        with cgutils.for_range(build, args[5], start=args[4]) as edge:
            end = build.zext(build.load(build.gep(ends, [edge.index])), args[1].type)
            cost = build.load(build.gep(costs, [edge.index]))
            cost = build.insert_element(vector(None), cost, ir.IntType(32)(0))
            cost = build.shuffle_vector(cost, cost, ir.VectorType(ir.IntType(32), LANES)(None))
            new, old = (
                build.add(build.load(build.gep(table, [end]), align=2), cost),
                build.load(least),
            )
            build.store(build.select(build.icmp_unsigned("<", new, old), new, old), least)
        after = build.load(least)
        build.store(after, own, align=2)
        changed = build.bitcast(build.icmp_unsigned("!=", after, before), ir.IntType(LANES))
        return build.icmp_unsigned("!=", changed, changed.type(0))

    return types.boolean(rows, types.intp, targets, steps, types.intp, types.intp), generate


@kernel
def _solve(
    starts: np.ndarray, targets: np.ndarray, steps: np.ndarray, distances: np.ndarray
) -> None:
    """Sweep up and down the nodes until no row changes."""
    count = distances.shape[1]
    for block in range(len(distances)):
        rows, forward, changed = distances[block], True, True
        while changed:
            changed = False
            for i in range(count):
                n = np.uint64(i if forward else count - 1 - i)
                changed |= _relax(rows, n, targets, steps, starts[n], starts[n + np.uint64(1)])
            forward = not forward
