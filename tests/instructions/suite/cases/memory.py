"""Loads, stores, atomics and asynchronous copies. A thread reads its neighbour's bytes, so nothing is forwarded."""

from collections.abc import Iterator

from ..case import Case, spellings, vector
from ..operands import register_bits

SYNC = "bar.warp.sync -1"
# A space's name in an opcode, code that puts the thread's address in x, and the width of x.
SPACES = (
    (".global", ".reg .b64 x, y; mov.b64 x, gmem", 64),
    (".shared", ".reg .b32 x, y; mov.b32 x, smem", 32),
    (
        "",
        ".reg .b64 x, y; cvt.u64.u32 x, smem; cvta.shared.u64 x, x; setp.lt.u32 p3, lane, 16; selp.b64 x, x, gmem, p3",
        64,
    ),
)


def loads_and_stores() -> Iterator[Case]:
    for space, own, bits in SPACES:
        fill = f"{own}; xor.b{bits} y, x, 16; {SYNC}; st{space}.v4.b32 [x], {vector('a', 4)}; {SYNC}"
        for kind, offset in (("u8", 5), ("s8", 3), ("u16", 6), ("s16", 10), ("b32", 12)):
            yield Case(f"{fill}; ld{space}.{kind} d, [y+{offset}]", "b32", "b32*4")
            change = f"st{space}.{kind} [y+{offset}], a1; {SYNC}; ld{space}.v4.b32 {vector('d', 4)}, [x]"
            yield Case(f"{fill}; {change}", "b32*4", "b32*4")
        for load in spellings(f"ld {{,.volatile,.relaxed.cta,.acquire.gpu,.relaxed.sys}} {space} .b64"):
            yield Case(f"{fill}; {load} d, [y+8]", "b64", "b32*4")
    fill = f"xor.b64 w0, gmem, 16; {SYNC}; STORE.v2.b32 [gmem], {{a0, a1}}; {SYNC}; LOAD.b32 d, [w0+4]"
    loads = spellings("ld.global {.ca,.cg,.cs,.lu,.cv,.L1::evict_first,.L1::evict_last,.L1::no_allocate,.L2::128B}")
    for load in loads:
        yield Case(fill.replace("STORE", "st.global").replace("LOAD", load), "b32", "b32*4")
    for store in spellings("st {.global.wb,.global.cg,.global.cs,.global.wt,.release.gpu.global,.volatile.global}"):
        yield Case(fill.replace("STORE", store).replace("LOAD", "ld.global"), "b32", "b32*4")
    for hint in (
        "prefetch.global.L2 [gmem]",
        "prefetch.global.L1 [gmem]",
        *spellings("fence {.sc,.acq_rel} {.cta,.gpu,.sys}"),
    ):
        yield Case(f"{hint}; " + fill.replace("STORE", "st.global").replace("LOAD", "ld.global"), "b32", "b32*4")
    fill = f"st.local.v4.b32 [lmem], {vector('a', 4)}; st.local.v4.b32 [lmem+16], {{a3, a1, a0, a2}}"
    for kind, mask in (("s8", 31), ("u16", 30), ("b32", 28)):
        index = f"and.b32 t0, a0, {mask}; add.u32 t0, t0, lmem; and.b32 t1, a1, {mask}; add.u32 t1, t1, lmem"
        yield Case(f"{fill}; {index}; st.local.{kind} [t1], a2; ld.local.{kind} d, [t0]", "b32", "b32*4")
    generic = SPACES[2][1]
    for space in ("global", "shared", "local"):
        yield Case(f"{generic}; isspacep.{space} d, x", "pred", "b32*4")


def atomics() -> Iterator[Case]:
    operations = [(name, "b32", 75) for name in spellings("{.and,.or,.xor,.exch,.cas} .b32")]
    operations += [
        (name, "b32", 75) for name in (".add.u32", ".inc.u32", ".dec.u32", *spellings("{.min,.max} {.u32,.s32}"))
    ]
    operations += [(name, "b64", 75) for name in spellings("{.and,.or,.xor,.exch,.cas} .b64")]
    operations += [(name, "b64", 75) for name in (".add.u64", *spellings("{.min,.max} {.u64,.s64}"))]
    operations += [(".cas.b16", "b16", 75), (".add.f32", "f32", 75), (".add.f64", "f64", 75)]
    operations += [
        (f".add.noftz.{kind}", kind, 90 if "b" in kind else 75) for kind in ("f16", "f16x2", "bf16", "bf16x2")
    ]
    for space, own, _ in SPACES:
        for operation, kind, since in operations:
            bits = register_bits(kind)
            values = "b, c" if ".cas" in operation else "b"
            start, end = f"{own}; st.volatile{space}.b{bits} [x], a", f"ld.volatile{space}.b{bits}"
            operands = f"{kind} {kind} {kind}"
            yield Case(
                f"{start}; atom{space}{operation} d0, [x], {values}; {end} d1, [x]", f"{kind}*2", operands, since
            )
            if space and ".cas" not in operation and ".exch" not in operation:
                yield Case(f"{start}; red{space}{operation} [x], b; {end} d, [x]", kind, operands, since)
    for space, own, bits in SPACES[:2]:
        for operation, value in ((".add.u32", "b"), (".add.u32", "1"), (".max.s32", "b"), (".xor.b32", "b")):
            shared_by_eight = f"{own}; {SYNC}; st.volatile{space}.b32 [x], a; and.b{bits} y, x, -128; {SYNC}"
            code = (
                f"{shared_by_eight}; red{space}{operation} [y], {value}; {SYNC}; ld.volatile{space}.b32 d, [y]; {SYNC}"
            )
            yield Case(code, "b32", "b32 b32 b32")


def vector_atomics() -> Iterator[Case]:
    start, end = (
        f"st.volatile.global.v4.b32 [gmem], {vector('a', 4)}",
        f"ld.volatile.global.v4.b32 {vector('d', 4)}, [gmem]",
    )
    for kind in ("f32", "f16x2", "bf16x2"):
        for operation in (".add",) if kind == "f32" else (".add.noftz", ".min.noftz", ".max.noftz"):
            for count in (2, 4):
                tail = f".global{operation}.v{count}.{kind}"
                for code in (
                    f"red{tail} [gmem], {vector('b', count)}",
                    f"atom{tail} {vector('t', count)}, [gmem], {vector('b', count)}",
                ):
                    yield Case(f"{start}; {code}; {end}", "b32*4", f"{kind}*4 {kind}*4", 90)
    wide = ".reg .b128 x, y, z; mov.b64 w0, {a0, a1}; mov.b64 w1, {a2, a3}; mov.b128 x, {w0, w1}; mov.b128 y, {w1, w0}"
    for code in ("atom.global.exch.b128 z, [gmem], y", "atom.global.cas.b128 z, [gmem], x, y"):
        yield Case(f"{start}; {wide}; {code}; {end}", "b32*4", "b32*4", 90)


def wide_accesses() -> Iterator[Case]:
    """The even threads move 32 bytes."""
    start = f"{SYNC}; and.b64 w0, gmem, -32; setp.eq.u64 p0, w0, gmem"
    load = f"ld.global.v4.b32 {vector('d', 4)}, [w0]; ld.global.v4.b32 {{d4, d5, d6, d7}}, [w0+16]"
    store = f"@p0 st.global.v4.b32 [w0], {vector('a', 4)}; @p0 st.global.v4.b32 [w0+16], {{a3, a1, a0, a2}}"
    wide = f"@p0 st.global.v8.b32 [w0], {{a0, a1, a2, a3, a3, a1, a0, a2}}; {SYNC}; "
    wide += f"ld.global.v8.b32 {vector('d', 8)}, [w0]"
    yield Case(f"{start}; {wide}", "b32*8", "b32*4", 100, equivalent=f"{start}; {store}; {SYNC}; {load}")


def matrices() -> Iterator[Case]:
    fill = f"{SYNC}; st.shared.v4.b32 [smem], {vector('a', 4)}; {SYNC}; xor.b32 t0, smem, 80"
    for count in (1, 2, 4):
        for shape in spellings(f".sync.aligned.m8n8.x{count} {{,.trans}} .shared.b16"):
            yield Case(f"{fill}; ldmatrix{shape} {vector('d', count)}, [t0]", f"b32*{count}", "b32*4")
            store = f"stmatrix{shape} [t0], {vector('a', count)}; {SYNC}; ld.shared.v4.b32 {vector('d', 4)}, [smem]"
            yield Case(f"{fill}; {store}", "b32*4", "b32*4", 90)
    yield Case("movmatrix.sync.aligned.m8n8.trans.b16 d, a0", "b32", "b32*4")


def asynchronous_copies() -> Iterator[Case]:
    start = f"{SYNC}; st.global.v4.b32 [gmem], {vector('a', 4)}; st.shared.v4.b32 [smem], {{a3, a3, a3, a3}}; membar.gl"
    end = f"ld.shared.v4.b32 {vector('d', 4)}, [smem]"
    sizes = "and.b32 t0, a0, 15; setp.lt.s32 p0, a1, 0"
    for cache, size in (
        ("ca", "4"),
        ("ca", "8"),
        ("ca", "16"),
        ("cg", "16"),
        ("cg", "16, t0"),
        ("ca", "8, 3"),
        ("cg", "16, p0"),
    ):
        copy = f"cp.async.{cache}.shared.global [smem], [gmem], {size}; cp.async.commit_group; cp.async.wait_group 0"
        yield Case(f"{start}; {sizes}; {copy}; {end}", "b32*4", "b32*4", 80)
    init = ".shared .align 8 .b64 gate; mov.u32 t0, %tid.x; setp.eq.u32 p0, t0, 0; bar.sync 0; "
    init += "@p0 mbarrier.init.shared.b64 [gate], 64; bar.sync 0"
    copy = "cp.async.ca.shared.global [smem], [gmem], 16; cp.async.mbarrier.arrive.shared.b64 [gate]"
    for arrive, wait, since in (
        ("arrive", "test_wait.shared.b64 p1, [gate], w0", 80),
        ("arrive_drop", "test_wait.parity.shared.b64 p1, [gate], 0", 80),
        ("arrive", "try_wait.shared.b64 p1, [gate], w0", 90),
    ):
        meet = f"mbarrier.{arrive}.shared.b64 w0, [gate]; WAIT: mbarrier.{wait}; @!p1 bra WAIT"
        yield Case(f"{start}; {init}; {copy}; {meet}; {end}", "b32*4", "b32*4", since)
    # Each even lane copies its own bytes and its neighbour's.
    even = "fence.proxy.async; bar.sync 0; and.b32 t0, lane, 1; setp.eq.u32 p2, t0, 0"
    copy = "@p2 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [gmem], 32, [gate]"
    meet = "mbarrier.arrive.expect_tx.shared.b64 w0, [gate], 16; WAIT: mbarrier.try_wait.shared.b64 p1, [gate], w0"
    yield Case(f"{start}; {init}; {even}; {copy}; {meet}; @!p1 bra WAIT; {end}", "b32*4", "b32*4", 90)
    copy = "@p2 cp.async.bulk.global.shared::cta.bulk_group [gmem], [smem], 32; cp.async.bulk.commit_group"
    read = "cp.async.bulk.wait_group 0; bar.sync 0; ld.volatile.global.v4.b32 {d0, d1, d2, d3}, [gmem]"
    yield Case(f"{start}; {even}; cp.async.bulk.prefetch.L2.global [gmem], 16; {copy}; {read}", "b32*4", "b32*4", 90)
    hint = "and.b64 w0, gmem, -128; applypriority.global.L2::evict_normal [w0], 128"
    yield Case(f"{start}; {hint}; prefetch.global.L2::evict_last [gmem]; {end}", "b32*4", "b32*4", 80)


def cases() -> Iterator[Case]:
    yield from (
        *loads_and_stores(),
        *atomics(),
        *vector_atomics(),
        *wide_accesses(),
        *matrices(),
        *asynchronous_copies(),
    )
