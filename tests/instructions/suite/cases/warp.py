"""Shuffles, votes, matches, reductions, barriers and branches."""

from collections.abc import Iterator

from ..case import Case, snippets, spellings

SOME_LANES = "0x6DB5A3C6"


def in_some_lanes(code: str) -> str:
    test = f"shr.u32 t7, {SOME_LANES}, lane; and.b32 t7, t7, 1; setp.eq.u32 p3, t7, 0"
    return f"mov.b32 d, 0; {test}; @p3 bra SKIP; {code.replace('MASK', SOME_LANES)}; SKIP: bar.warp.sync -1"


def collectives() -> Iterator[Case]:
    few = "shr.u32 t0, a, 30"
    flag = "setp.lt.u32 p0, a, b"
    codes = [
        (f"{flag}; vote.sync.{kind}.pred p1, p0, MASK; selp.b32 d, 1, 0, p1", 75) for kind in ("all", "any", "uni")
    ]
    codes += [(f"{flag}; vote.sync.ballot.b32 d, {negate}p0, MASK", 75) for negate in ("", "!")]
    codes += [(f"{few}; match.any.sync.b32 d, t0, MASK", 75)]
    codes += [(f"{few}; mov.b64 w0, {{b, t0}}; match.any.sync.b64 d, w0, MASK", 75)]
    codes += [("match.all.sync.b32 t0|p0, b, MASK; selp.b32 t1, 8, 0, p0; xor.b32 d, t0, t1", 75)]
    codes += [("mov.b64 w0, {b, b}; match.all.sync.b64 d, w0, MASK", 75), ("shfl.sync.idx.b32 d, a, 2, 31, MASK", 75)]
    reductions = spellings("redux.sync {.add,.min,.max} {.u32,.s32}") + spellings("redux.sync {.and,.or,.xor} .b32")
    codes += [(f"{opcode} d, a, MASK", 80) for opcode in reductions]
    codes += [("elect.sync t0|p0, MASK; selp.b32 t1, 64, 0, p0; or.b32 d, t0, t1", 90)]
    for code, since in codes:
        yield from snippets("b32", "b32 b32", code.replace("MASK", "-1"), in_some_lanes(code), since=since)


def shuffles() -> Iterator[Case]:
    for opcode in spellings("shfl.sync {.up,.down,.bfly,.idx} .b32"):
        for lanes in ("b, c", "3, 31", "5, 0", "b, 0x181F", "2, 0x1C00"):
            yield Case(f"{opcode} d0|p0, a, {lanes}, -1; selp.b32 d1, 1, 0, p0", "b32*2", "b32~spread count b32")
        from_any_lane = f"and.b32 t0, b, 31; {opcode} d, a, t0, {0 if '.up' in opcode else 31}, MASK"
        yield from snippets("b32", "b32 b32", in_some_lanes(from_any_lane))


def blocks_and_branches() -> Iterator[Case]:
    flag = "setp.lt.u32 p0, a, b"
    yield from snippets(
        "b32",
        "b32 b32",
        f"{flag}; bar.red.popc.u32 d, 0, p0",
        f"{flag}; barrier.red.popc.u32 d, 1, 64, !p0",
        *(f"{flag}; bar.red.{kind}.pred p1, 0, p0; selp.b32 d, 1, 0, p1" for kind in ("and", "or")),
        *(f"mov.u32 d, %{name}" for name in spellings("lanemask_ {eq,le,lt,ge,gt}")),
        *(f"mov.u32 d, %{name}" for name in ("laneid", "tid.y", "ntid.x", "nctaid.x", "ctaid.z", "dynamic_smem_size")),
        "and.b32 t0, a, 7; mov.b32 d, b; LOOP: mad.lo.u32 d, d, 3, t0; sub.s32 t0, t0, 1; setp.gt.s32 p0, t0, 0; "
        "@p0 bra LOOP; bar.warp.sync -1",
        "and.b32 t0, a, 3; TABLE: .branchtargets L0, L1, L2, L3; brx.idx t0, TABLE; L0: add.u32 d, a, b; bra END; "
        "L1: mul.lo.u32 d, a, b; bra END; L2: popc.b32 d, b; bra END; L3: brev.b32 d, b; END: bar.warp.sync -1",
        "pmevent 1; mov.b32 d, a",
        "nanosleep.u32 20; activemask.b32 t0; bar.warp.sync t0; mov.b32 d, a",
    )


def cases() -> Iterator[Case]:
    yield from (*collectives(), *shuffles(), *blocks_and_branches())
