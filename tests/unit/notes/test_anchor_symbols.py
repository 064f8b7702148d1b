import pytest

from recalld.notes.anchors import Anchor, check, symbols

PYTHON = """\
import os

LIMIT: int = 10
LOW, HIGH = 1, 2
type Pair[T] = tuple[T, T]

if os.name == "nt":
    def native(): return 1

@cached(size=1)
class Cart(Base):
    rate = 0.5

    @property
    def total(self):
        amount = 0
        return amount

    async def save(self):
        def retry(): pass
"""
SCRIPT = """\
export const LIMIT = 10, { host, port: number } = settings;
export const total = async (cart) => cart.sum;
export default function main() {}
function* ids() {}
class Cart { static rate = 1; #secret() {} get size() { return 0; } save = () => {}; }
const api = { fetch() {}, "put": () => {} };
module.exports.legacy = function () {};
Old.prototype.run = function () {};
"""
TYPESCRIPT = """\
export interface Options { retries: number; log(line: string): void }
export type Id = string | number;
export enum Colour { Red, Green = 2 }
export abstract class Store<T> { @watch() size = 0; abstract get(id: Id): T; }
namespace Shop.Admin { export function open() {} }
declare function greet(name: string): void;
"""
GO = """\
package shop

const (
	Red = iota
	Green
)

var Low, High = 1, 2

type Stack[T any] struct{ items []T }
type Reader interface{ Read() error }

func (s *Stack[T]) Push(item T) {}
func New() {}
"""
RUST = """\
const LIMIT: u32 = 1;
pub struct Stack<T> { items: Vec<T> }
enum Colour { Red }
trait Shape { fn area(&self) -> f64; }
impl<T> Stack<T> { pub fn push(&mut self) {} }
impl<T> fmt::Display for crate::Stack<T> { fn fmt(&self) {} }
mod util { pub fn helper() {} }
macro_rules! square { ($x:expr) => { $x * $x }; }
"""


@pytest.fixture
def edit(tmp_path):
    """What becomes of an anchor when its file goes from one text to another."""

    def edit(path, name, before, after):
        anchor = Anchor("symbol", path, name)
        (tmp_path / path).write_bytes(before.encode())
        first = check(anchor, tmp_path, None)
        assert first.state == "holds", first.reason
        (tmp_path / path).write_bytes(after if isinstance(after, bytes) else after.encode())
        return check(anchor, tmp_path, first.fingerprint)

    return edit


@pytest.mark.parametrize(
    ("path", "source", "names"),
    [
        ("a.py", PYTHON, "LIMIT LOW HIGH Pair native Cart Cart.rate Cart.total Cart.save "
            "Cart.save.retry"),
        ("a.jsx", SCRIPT, "LIMIT host number total main ids Cart Cart.rate Cart.secret Cart.size "
            "Cart.save api api.fetch api.put legacy Old.run"),
        ("a.ts", TYPESCRIPT, "Options Options.retries Options.log Id Colour Colour.Red "
            "Colour.Green Store Store.size Store.get Shop.Admin Shop.Admin.open greet"),
        ("a.go", GO, "Red Green Low High Stack Stack.items Reader Reader.Read Stack.Push New"),
        ("a.rs", RUST, "LIMIT Stack Stack.items Colour Colour.Red Shape Shape.area Stack.push "
            "Stack.fmt util util.helper square"),
        ("a.rb", "def total; end", ""),
        ("a.py", "def total(:", ""),
    ],
)  # fmt: skip
def test_every_kind_of_definition_is_listed_by_its_qualified_name(path, source, names):
    assert symbols(path, source.encode()) == names.split()


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("a.py", PYTHON, "total"),
        ("a.js", SCRIPT, "Cart#size"),
        ("a.js", SCRIPT, "Cart.#secret"),
        ("a.go", GO, "(*Stack).Push"),
        ("a.rs", RUST, "Stack::push"),
        ("a.rs", RUST, "Display::fmt"),
        ("a.js", "// @flow\nfunction f(a: number): string { return '' }", "f"),
    ],
)
def test_a_symbol_may_be_named_as_its_language_names_it(edit, path, source, name):
    assert edit(path, name, source, source).state == "holds"


FORMATTING = [
    ("py", "def f(a,b): return a+b",
        "# why\ndef f(\n\ta,  # first\n\tb,\n):\n\treturn (a\n + b)\n"),
    ("py", "def f():\n  return 'it\\'s', u'x'",
        'def f():\n    """Doc."""\n    return ("it\'s", "x")'),
    ("py", "def f(): a = 1; b = \\\n 2;", "def f():\n    a = 1\n    b = 2"),
    ("py", "f = 'ab' f'{c}d{{'", 'f = (\n  "a"\n  f"b{c}"\n  "d{"\n)'),
    ("py", "class f(): x = 0XFF, 1., 1E5", "class f:\n    x = (0xff, 1.0, 1e5,)"),
    ("py", "def f():\n with a as b, c: pass", "def f():\n with (a as b, c,): pass"),
    ("py", "def f():\n with a as b: pass", "def f():\n with (\n  a as b\n ): pass"),
    ("py", "def f():\n from a import b, c", "def f():\n from a import (b, c,)"),
    ("py", "def f():\n for (a, b) in c: x = y[1, 2,]", "def f():\n for a, b in c: x = y[1, 2]"),
    ("py", "def f(): pass", "import os\ndef g(): f = 1\ndef f(): pass\nclass A:\n def f(s): 1"),
    ("js", "function f(a){return {'k':'v'}}",
        '/** Doc */\nfunction f(a,) {\n return { k: "v", };\n};'),
    ("js", "const f = x => new A", "const g = 1, f = (x) => (new A());"),
    ("js", "class f { a = 1\n b() {} }", "class f { a = 1; /* c */ b() {}; }"),
    ("jsx", "const f = () => <p a='b'>one two <b/></p>",
        'const f = () => (\n <p a="b">\n  one\n  two{" "}\n  <b />\n {/* c */}</p>\n);'),
    ("ts", "type f = 'a' | 'b'", 'type f =\n  | "a"\n  | "b";'),
    ("ts", "interface f { a: 1, b: (2) }", "interface f {\n  a: 1;\n  b: 2;\n}"),
    ("tsx", "const f = <T,>(a: T) => <i>{a}</i>", "const f = <T,>(\n a: T,\n) => <i>{a}</i>;"),
    ("ts", "enum f { A, B }", "enum f {\n A,\n B,\n}"),
    ("go", "package a\nfunc f(a int) { g(a); h([]int{1, 2}) }",
        "package a\n// Doc\nfunc f(\n\ta int,\n) {\n\tg((a))\n\th([]int{\n1,\n2,\n})\n}"),
    ("go", "package a\nconst f = 1", "package a\nconst (\n\te = 0\n\tf = 1 // c\n)"),
    ("rs", "fn f(a:i32)->i32{m!(a,1);g(a)}",
        "/// Doc\nfn f(\n a: i32,\n) -> i32 {\n m!(a, 1,);\n g((a),)\n}"),
    ("rs", "fn f() { match a { 1 => b, _ => { return } } }",
        "fn f() { match a { 1 => { b } _ => { return; }, } }"),
    ("rs", "impl A for S { fn f() {} }",
        "impl A for S { fn f() {} }\nimpl B for S { fn f() { 1 } }"),
    ("rs", "fn f<T>() where T: A {}", "fn f<T>()\nwhere\n    T: A,\n{\n}"),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "before", "after"), FORMATTING)
def test_formatting_and_edits_elsewhere_do_not_count(edit, suffix, before, after):
    result = edit(f"a.{suffix}", "f", before, after)
    assert result.state == "holds", result.reason


CHANGES = [
    ("py", "def f():\n if a:\n  b()\n  c()", "def f():\n if a:\n  b()\n c()"),
    ("py", "f = (a + b) * c", "f = a + b * c"),
    ("py", "f = (1,)", "f = (1)"),
    ("py", "f = a[1,]", "f = a[1]"),
    ("py", "f = g((a, b))", "f = g(a, b)"),
    ("py", "f = 'a  b'", "f = 'a b'"),
    ("py", "f = '# a'", "f = '# b'"),
    ("py", "f = 'a'", "f = b'a'"),
    ("py", "f = 'a'", "f = a"),
    ("py", "f = '\\n'", "f = r'\\n'"),
    ("py", "f = '{a}'", "f = f'{a}'"),
    ("py", "f = f'{a:>5}'", "f = f'{a:>6}'"),
    ("py", "f = 1", "f = 1.0"),
    ("py", "f = 1", "f = 1\nf += 1"),
    ("py", "@a(1)\ndef f(): pass", "@a(2)\ndef f(): pass"),
    ("py", "def f(): pass", "async def f(): pass"),
    ("js", "const f = 1", "let f = 1"),
    ("js", "export function f() {}", "function f() {}"),
    ("js", "const f = [a,,]", "const f = [a,]"),
    ("js", "const f = `a ${b}`", "const f = `a  ${b}`"),
    ("js", "const f = () => ({})", "const f = () => {}"),
    ("js", "function f() { return a }", "function f() { return\na }"),
    ("js", "function f() { for (a;;) {} }", "function f() { for (;a;) {} }"),
    ("js", "function f() { if (a); b() }", "function f() { if (a) b() }"),
    ("js", "const f = g((a, b))", "const f = g(a, b)"),
    ("ts", "class A { @get('/a') f() {} }", "class A { @get('/b') f() {} }"),
    ("ts", "@a export class f {}", "@b export class f {}"),
    ("ts", "interface f { a: 1 }", "interface f { a?: 1 }"),
    ("ts", "function f(a: 1): 1;\nfunction f(a) {}", "function f(a: 2): 1;\nfunction f(a) {}"),
    ("tsx", "const f = <p>one</p>", "const f = <p>two</p>"),
    ("go", "package a\nfunc (s S) f() {}", "package a\nfunc (s *S) f() {}"),
    ("go", "package a\nconst (\na = iota\nf\n)", "package a\nconst (\na = iota\nb\nf\n)"),
    ("go", 'package a\ntype f struct{ A int `j:"a"` }',
        'package a\ntype f struct{ A int `j:"b"` }'),
    ("rs", "fn f() -> i32 { a }", "fn f() -> i32 { a; }"),
    ("rs", "#[derive(A)]\nstruct f;", "#[derive(A, B)]\nstruct f;"),
    ("rs", "const f: T = (1,);", "const f: T = (1);"),
    ("rs", "fn f() { m!(a + b) }", "fn f() { m!(a - b) }"),
    ("rs", 'const f: &str = r"a";', 'const f: &str = r"b";'),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "before", "after"), CHANGES)
def test_a_change_of_meaning_breaks_the_anchor(edit, suffix, before, after):
    result = edit(f"a.{suffix}", "f", before, after)
    assert (result.state, result.reason) == ("broken", f"f has changed in a.{suffix}")


def test_a_method_is_not_held_up_by_its_namesake_in_another_class(edit):
    both = "class A:\n def run(s): pass\nclass B:\n def run(s): pass"
    result = edit("a.py", "A.run", both, both.replace("run", "walk", 1))
    assert (result.state, result.reason) == ("broken", "A.run is not defined in a.py")


def test_a_name_in_a_comment_a_string_or_a_call_is_no_definition(edit):
    assert edit("a.py", "f", "def f(): 1", "# def f(): 1\nx = 'def f(): 1'\nf()").state == "broken"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_other_encodings_and_line_ends_read_the_same(edit, encoding):
    source = 'def f():\n    return """é\nb"""\n'
    assert edit("a.py", "f", source, source.replace("\n", "\r\n").encode(encoding)).state == "holds"


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ("x = 1\ndef f(:\n", "syntax error near line 2"),
        ("f = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("f = 1\n" + "#" * (3 << 20), "larger than 2 MB"),
    ],
    ids=["syntax", "depth", "size"],
)
def test_a_file_that_cannot_be_parsed_is_unknown(edit, after, cause):
    result = edit("a.py", "f", "f = 1", after)
    assert result.state == "unknown"
    assert cause in result.reason


def test_another_language_is_unknown_until_its_file_goes(tmp_path):
    anchor = Anchor("symbol", "a.rb", "f")
    assert check(anchor, tmp_path, None).state == "broken"
    (tmp_path / "a.rb").write_text("def f; end")
    assert check(anchor, tmp_path, None).state == "unknown"
