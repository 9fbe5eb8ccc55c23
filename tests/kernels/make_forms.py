"""Print the instruction forms whose answers are recorded on a GPU, one to a line.

A line has three fields, separated by tabs. The first is `=` if the bits must be equal, or
`~R,A` if an error of 2^-R of the value plus 2^-A is allowed. The second has the types of the result
%d and of the operands %a, %b, %c and %e. The third is the PTX; forms.h says what else it may use.
"""

from collections.abc import Iterator
from itertools import product

Form = tuple[str, str, str]

SIGNED = ["s16", "s32", "s64"]
INTEGERS = ["u16", "u32", "u64", *SIGNED]
WORDS = ["u32", "s32"]
LONG = [*WORDS, "u64", "s64"]
BITS = ["b16", "b32", "b64"]
FLOATS = ["f32", "f64"]
HALVES = ["f16", "f16x2"]
BRAIN = ["bf16", "bf16x2"]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
WHOLE_ROUNDINGS = [".rni", ".rzi", ".rmi", ".rpi"]
FTZ = ["", ".ftz"]
SAT = ["", ".sat"]
ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]
FLOAT_ORDERS = [*ORDERS, *(order + "u" for order in ORDERS), "num", "nan"]


def form(opcode: str, *types: str, check: str = "=") -> Form:
    registers = ", ".join(["%d", "%a", "%b", "%c", "%e"][: len(types)])
    return check, " ".join(types), f"{opcode} {registers};"


def alike(opcode: str, kind: str, operands: int, check: str = "=") -> Form:
    return form(f"{opcode}.{kind}", *[kind] * (operands + 1), check=check)


def integer_arithmetic() -> Iterator[Form]:
    for kind in INTEGERS:
        for opcode in ["add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"]:
            yield alike(opcode, kind, 2)
        for opcode in ["mad.lo", "mad.hi", "sad"]:
            yield alike(opcode, kind, 3)
        if not kind.endswith("64"):
            wide = kind[0] + str(2 * int(kind[1:]))
            yield form(f"mul.wide.{kind}", wide, kind, kind)
            yield form(f"mad.wide.{kind}", wide, kind, kind, wide)
    for opcode, kind in product(["abs", "neg"], SIGNED):
        yield alike(opcode, kind, 1)
    for part, kind in product(["lo", "hi"], WORDS):
        yield alike(f"mul24.{part}", kind, 2)
        yield alike(f"mad24.{part}", kind, 3)
    yield from [alike("add.sat", "s32", 2), alike("sub.sat", "s32", 2)]
    yield from [alike("mad.hi.sat", "s32", 3), alike("mad24.hi.sat", "s32", 3)]
    for opcode, first, second in product(["dp4a", "dp2a.lo", "dp2a.hi"], WORDS, WORDS):
        yield form(f"{opcode}.{first}.{second}", "b32", "b32", "b32", "b32")
    for kind in LONG:
        types = " ".join([kind] * 5)
        for name in ["add", "sub"]:
            start = f"{name}.cc.{kind} %d, %a, %b;"
            yield "=", types, f"{start} {name}c.{kind} %d, %d, %c;"
            yield "=", types, f"{start} {name}c.cc.{kind} %d, %c, %e; {name}c.{kind} %d, %d, 0;"
        for part in ["lo", "hi"]:
            start = f"mad.{part}.cc.{kind} %d, %a, %b, %c;"
            yield "=", types, f"{start} madc.hi.cc.{kind} %d, %a, %e, %d; addc.{kind} %d, %d, 0;"
        # Only a chain that mixes them shows which way round a subtraction keeps the flag.
        for first, second in [("sub", "addc"), ("add", "subc")]:
            start = f"{first}.cc.{kind} %d, %a, %b;"
            yield "=", types, f"{start} {second}.{kind} %d, %d, %c;"
            yield "=", types, f"{start} {second}.cc.{kind} %d, %c, %e; {first}c.{kind} %d, %d, 0;"
        yield "=", types, f"sub.cc.{kind} %d, %a, %b; madc.lo.{kind} %d, %c, %e, %d;"


def bit_operations() -> Iterator[Form]:
    for kind in [*BITS, "pred"]:
        yield from (alike(opcode, kind, 2) for opcode in ["and", "or", "xor"])
        yield from (alike(opcode, kind, 1) for opcode in ["not", "mov"])
    for kind in BITS:
        yield alike("cnot", kind, 1)
        yield form(f"shl.{kind}", kind, kind, "count")
    for kind in BITS + INTEGERS:
        yield form(f"shr.{kind}", kind, kind, "count")
    for kind in BITS[1:]:
        yield from (form(f"{opcode}.{kind}", "u32", kind) for opcode in ["popc", "clz"])
        yield alike("brev", kind, 1)
        yield form(f"bfi.{kind}", kind, kind, kind, "byte", "byte")
    for kind in LONG:
        yield from (form(f"bfind{shift}.{kind}", "u32", kind) for shift in ["", ".shiftamt"])
        yield form(f"bfe.{kind}", kind, kind, "byte", "byte")
    start = "and.b32 %b, %b, 31; and.b32 %c, %c, 31; sub.s32 %c, %c, 16;"
    yield "=", "b32 b32 b32 b32", f"{start} fns.b32 %d, %a, %b, %c;"
    for mode in ["clamp", "wrap"]:
        yield form(f"bmsk.{mode}.b32", "b32", "count", "count")
        yield from (form(f"szext.{mode}.{kind}", kind, kind, "count") for kind in WORDS)
        yield from (form(f"shf.{way}.{mode}.b32", "b32", "b32", "b32", "count") for way in "lr")
    for mode in ["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]:
        yield form(f"prmt.b32{mode}", "b32", "b32", "b32", "b32")
    for table in ["0x1a", "0xe8"]:
        yield "=", "b32 b32 b32 b32", f"lop3.b32 %d, %a, %b, %c, {table};"
    yield "=", "b32 b16 b16", "mov.b32 %d, {%a, %b};"
    yield "=", "b64 b32 b32", "mov.b64 %d, {%a, %b};"
    yield "=", "b64 b16 b16 b16 b16", "mov.b64 %d, {%a, %b, %c, %e};"
    for whole, part in [("b32", "b16"), ("b64", "b32")]:
        for places in ["%d, _", "_, %d"]:
            yield "=", f"{part} {whole}", f"mov.{whole} {{{places}}}, %a;"
    yield "=", "b16 b64", "mov.b64 {_, _, _, %d}, %a;"


def float_arithmetic() -> Iterator[Form]:
    operands = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "div": 2, "rcp": 1, "sqrt": 1}
    for (opcode, count), rounding in product(operands.items(), ROUNDINGS):
        yield alike(opcode + rounding, "f64", count)
        for ftz, sat in product(FTZ, [""] if opcode in ["div", "rcp", "sqrt"] else SAT):
            yield alike(opcode + rounding + ftz + sat, "f32", count)
    for kind in FLOATS:
        yield from (alike(opcode, kind, 2) for opcode in ["add", "sub", "mul", "copysign"])
        yield alike("mad.rn", kind, 3)
        for test in ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]:
            yield form(f"testp.{test}.{kind}", "pred", kind)
    for kind, ftz in product(HALVES, FTZ):
        for opcode, sat in product(["add", "sub", "mul", "fma"], SAT):
            yield alike(f"{opcode}.rn{ftz}{sat}", kind, operands[opcode])
        yield alike(f"fma.rn{ftz}.relu", kind, 3)
    for kind, relu in product(BRAIN, ["", ".relu"]):
        yield alike(f"fma.rn{relu}", kind, 3)
    for kind in FLOATS + HALVES + BRAIN:
        for ftz in FTZ if kind in ["f32", *HALVES] else [""]:
            yield from (alike(opcode + ftz, kind, 1) for opcode in ["abs", "neg"])
            extras = [""] if kind == "f64" else ["", ".NaN", ".xorsign.abs", ".NaN.xorsign.abs"]
            for opcode, extra in product(["min", "max"], extras):
                yield alike(opcode + ftz + extra, kind, 2)


def results_near_subnormal() -> Iterator[Form]:
    """With `.ftz`, a result just below the normal numbers shows when the flushing is done."""
    for kind, bits, below_one, least in [
        ("f32", 32, 0x3F7FFFF8, 1 << 23),
        ("f16", 16, 0x3BF8, 1024),
    ]:
        start = (
            f"and.b{bits} %a, %a, 7; or.b{bits} %a, %a, {below_one};"
            f" and.b{bits} %b, %b, 7; or.b{bits} %b, %b, {least};"
        )
        types = f"{kind} b{bits} b{bits} {kind}"
        for way in ROUNDINGS if kind == "f32" else [".rn"]:
            yield "=", types, f"{start} mul{way}.ftz.{kind} %d, %a, %b;"
            yield "=", types, f"{start} fma{way}.ftz.{kind} %d, %a, %b, %c;"
    start = "and.b64 %a, %a, 0x3fffffff; or.b64 %a, %a, 0x380fffffc0000000;"
    yield from (("=", "f32 b64", f"{start} cvt{way}.ftz.f32.f64 %d, %a;") for way in ROUNDINGS)


def approximations() -> Iterator[Form]:
    for ftz in FTZ:
        for opcode in ["div.approx", "div.full"]:
            yield alike(opcode + ftz, "f32", 2, "~21,148")
        for opcode in ["rcp", "sqrt", "rsqrt", "ex2"]:
            yield alike(f"{opcode}.approx{ftz}", "f32", 1, "~21,148")
        yield alike(f"lg2.approx{ftz}", "f32", 1, "~21,21")
        for opcode in ["sin", "cos"]:
            yield form(f"{opcode}.approx{ftz}.f32", "f32", "angle", check="~21,20")
    yield alike("tanh.approx", "f32", 1, "~11,148")
    yield alike("rsqrt.approx", "f64", 1, "~50,1074")
    yield from (alike(f"{opcode}.approx.ftz", "f64", 1, "~19,1074") for opcode in ["rcp", "rsqrt"])
    yield from (alike(f"{opcode}.approx", "f16", 1, "~9,24") for opcode in ["ex2", "tanh"])


def comparisons() -> Iterator[Form]:
    for order, kind in product(ORDERS, INTEGERS):
        yield form(f"setp.{order}.{kind}", "pred", kind, kind)
    for order in ["lo", "ls", "hi", "hs"]:
        yield form(f"setp.{order}.u32", "pred", "u32", "u32")
    for order, kind in product(FLOAT_ORDERS, ["f32", "ftz.f32", "f64", "f16", "ftz.f16"]):
        yield form(f"setp.{order}.{kind}", "pred", kind[-3:], kind[-3:])
    for logic, results in product(["and", "or", "xor"], ["%d|%q", "%q|%d"]):
        yield "=", "pred f32 f32 pred", f"setp.lt.{logic}.f32 {results}, %a, %b, !%c;"
    for results in ["%d|%q", "%q|%d"]:
        yield "=", "pred f16x2 f16x2", f"setp.geu.f16x2 {results}, %a, %b;"
    for to, kind in product(["u32", "f32", "f16"], ["s16", "u32", "s64", "f32", "f64"]):
        yield form(f"set.le.{to}.{kind}", to, kind, kind)
    for to, kind in [("f16", "f16"), ("u16", "f16"), ("u32", "f16"), ("f16x2", "f16x2")]:
        yield form(f"set.gtu.{to}.{kind}", to, kind, kind)
    yield form("set.ne.u32.f16x2", "u32", "f16x2", "f16x2")
    yield form("set.eq.or.u32.b16", "u32", "b16", "b16", "pred")
    for kind in BITS:
        yield form(f"selp.{kind}", kind, kind, kind, "pred")
        yield form(f"slct.{kind}.s32", kind, kind, kind, "s32")
        yield from (form(f"slct{ftz}.{kind}.f32", kind, kind, kind, "f32") for ftz in FTZ)


def can_overflow(to: str, source: str) -> bool:
    if to[0] == source[0]:
        return int(to[1:]) < int(source[1:])
    return to[0] == "u" or int(to[1:]) <= int(source[1:])


def conversions() -> Iterator[Form]:
    integers = ["u8", "s8", *INTEGERS]
    floats = ["f16", *FLOATS]
    for to, source in product(integers, integers):
        for sat in SAT if can_overflow(to, source) else [""]:
            yield form(f"cvt{sat}.{to}.{source}", to, source)
    for integer, real in product(integers, floats):
        yield from (form(f"cvt{way}.{real}.{integer}", real, integer) for way in ROUNDINGS)
        yield from (form(f"cvt{way}.{integer}.{real}", integer, real) for way in WHOLE_ROUNDINGS)
    for way, integer in product(WHOLE_ROUNDINGS, ["s32", "u64"]):
        yield form(f"cvt{way}.ftz.{integer}.f32", integer, "f32")
    yield from (form(f"cvt.rn.sat.{real}.s32", real, "s32") for real in floats)
    for to, source in product(floats, floats):
        ways = ROUNDINGS if to < source else [""]
        if to == source:
            ways = ["", *WHOLE_ROUNDINGS]
        for way, ftz, sat in product(ways, FTZ if "f32" in (to, source) else [""], SAT):
            yield form(f"cvt{way}{ftz}{sat}.{to}.{source}", to, source)
    for way, relu, to in product([".rn", ".rz"], ["", ".relu"], ["f16", "bf16"]):
        yield form(f"cvt{way}{relu}.{to}x2.f32", f"{to}x2", "f32", "f32")
        if relu or to == "bf16":
            yield form(f"cvt{way}{relu}.{to}.f32", to, "f32")
    yield form("cvt.f32.bf16", "f32", "bf16")
    for sign in "us":
        yield form(f"cvt.pack.sat.{sign}16.s32", "b32", "s32", "s32")
        for bits in (2, 4, 8):
            yield form(f"cvt.pack.sat.{sign}{bits}.s32.b32", "b32", "s32", "s32", "b32")

    # Registers may be wider than the types.
    for to, source in [("s8", "s32"), ("u16", "s8"), ("s16", "u8"), ("s32", "s16")]:
        yield from (form(f"cvt.{to}.{source}", wide, wide) for wide in ["b32", "b64"])
    yield form("cvt.rzi.s8.f32", "b32", "f32")


def memory() -> Iterator[Form]:
    atomics = [
        *product(["add"], ["u32", "s32", "u64", *FLOATS]),
        *product(["add.noftz"], HALVES),
        *product(["min", "max"], LONG),
        *product(["and", "or", "xor", "exch"], BITS[1:]),
        *product(["inc", "dec"], ["u32"]),
        *product(["cas"], BITS),
    ]
    for space, at in [(".global", "[%m]"), (".shared", "[%s]"), ("", "[%g]")]:
        for name, kind in atomics:
            bits = "b32" if kind == "f16x2" else "b" + kind[1:]
            operands = "%b, %c" if name == "cas" else "%b"
            store = f"st{space}.{bits} {at}, %a;"
            atomic = f"atom{space}.{name}.{kind} %d, {at}, {operands};"
            yield "=", " ".join([kind] * 4), f"{store} {atomic} ld{space}.{bits} %d, {at};"
        yield "=", "u32 u32 u32", f"st{space}.u32 {at}, %a; atom{space}.add.u32 %d, {at}, %b;"
        for kind, wide in product(["u8", "s8", "u16", "s16", "u32", "s32"], ["b32", "b64"]):
            yield "=", f"{wide} b64", f"st{space}.{kind} {at}, %a; ld{space}.{kind} %d, {at};"
        store = f"st{space}.v4.b16 {at}, {{%a, %b, %c, %e}};"
        yield "=", "b64 b16 b16 b16 b16", f"{store} ld{space}.b64 %d, {at};"
        load = f"ld{space}.v4.s8 {{%b, %c, %d, %e}}, {at};"
        yield "=", "b32 b32 b32 b32 b32", f"st{space}.b32 {at}, %a; {load}"


def asynchronous_copies() -> Iterator[Form]:
    start = "st.global.b64 [%m], %a; st.shared.b64 [%s], -1;"
    for size, rest, wait in [
        (4, "", "cp.async.wait_all;"),
        (8, "", "cp.async.commit_group; cp.async.wait_group 0;"),
        (8, ", 3", "cp.async.wait_all;"),
        (8, ", %b", "cp.async.wait_all;"),
        (8, ", %c", "cp.async.wait_all;"),
    ]:
        copy = f"rem.u32 %b, %b, 9; cp.async.ca.shared.global [%s], [%m], {size}{rest};"
        yield "=", "b64 b64 u32 pred", f"{start} {copy} {wait} ld.shared.b64 %d, [%s];"


def warp_operations() -> Iterator[Form]:
    for mode in ["up", "down", "bfly", "idx"]:
        yield "=", "b32 b32 b32 b32", f"shfl.sync.{mode}.b32 %d, %a, %b, %c, -1;"
        yield "=", "pred b32 b32 b32", f"shfl.sync.{mode}.b32 %a|%d, %a, %b, %c, -1;"
    for members in ["-1", "%h"]:
        for mode in ["all", "any", "uni"]:
            yield "=", "pred pred pred", f"vote.sync.{mode}.pred %d, !%b, {members};"
        yield "=", "b32 pred", f"vote.sync.ballot.b32 %d, %a, {members};"
        for kind in BITS[1:]:
            yield "=", f"b32 {kind} {kind}", f"match.any.sync.{kind} %d, %b, {members};"
            yield "=", f"pred {kind} {kind}", f"match.all.sync.{kind} _|%d, %b, {members};"
        yield "=", "b32 b32 b32", f"match.all.sync.b32 %d, %b, {members};"
        for name, kind in [*product(["add", "min", "max"], WORDS), ("and", "b32"), ("xor", "b32")]:
            yield "=", f"{kind} {kind}", f"redux.sync.{name}.{kind} %d, %a, {members};"
    yield "=", "u32 pred", "bar.red.popc.u32 %d, 0, %a;"
    yield from (
        ("=", "pred pred pred", f"bar.red.{name}.pred %d, 1, %b;") for name in ["and", "or"]
    )
    for name in ["laneid", *(f"lanemask_{order}" for order in ORDERS if order != "ne")]:
        yield "=", "u32", f"mov.u32 %d, %{name};"


def main() -> None:
    for family in [
        integer_arithmetic,
        bit_operations,
        float_arithmetic,
        results_near_subnormal,
        approximations,
        comparisons,
        conversions,
        memory,
        asynchronous_copies,
        warp_operations,
    ]:
        for fields in family():
            print("\t".join(fields))


if __name__ == "__main__":
    main()
