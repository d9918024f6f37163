//! Each file of `fixtures/cases` gives the tree that its comment states.

use spirv_nest::{ControlFlowStructurizer, Id, Module, Opcode, ReadWarning};

use crate::support::{assert_trees, first_tree, number};

struct Case {
    module: Module<'static>,
    /// The source's names in order of first mention, which is how `spirv-as` numbers them.
    names: Vec<String>,
}

impl Case {
    fn open(name: &str) -> Self {
        let bytes = testkit::fixture(&format!("cases/{name}.spv"));
        let module = Module::from_bytes(&bytes).unwrap().into_owned();
        assert!(module.to_bytes() == bytes, "written back differently");
        let assembly = testkit::fixture_path(&format!("cases/{name}.spvasm"));
        let source = std::fs::read_to_string(assembly).unwrap_or_default();
        let code = source.lines().filter(|line| !line.starts_with(';'));
        let mut names = Vec::new();
        for word in code.flat_map(str::split_whitespace) {
            if word.starts_with('%') && !names.iter().any(|name| name == &word[1..]) {
                names.push(word[1..].to_owned());
            }
        }
        Self { module, names }
    }

    fn id(&self, name: &str) -> Id {
        Id(self.names.iter().position(|it| it == name).unwrap() as u32 + 1)
    }
}

#[track_caller]
fn case(name: &str, expected: &str) -> Case {
    let case = Case::open(name);
    let name = |id: Id| case.names.get(id.0 as usize - 1).cloned();
    assert_trees(&case.module, &|id| name(id).unwrap_or(number(id)), expected);
    case
}

const ONE_ARMED_IF: &str =
    "{ if entry [arm then, exit done(n)] { true: then [exit done(triple)] } done(r) [] }";

#[test]
fn big_endian_words() {
    let case = case("big-endian-words", ONE_ARMED_IF);
    assert_eq!(case.module.name(case.id("main")), Some("main"));
    assert_eq!(case.module.name(case.id("triple")), Some("tripled"));
    let import = case
        .module
        .instructions()
        .find(|it| it.opcode().name() == Some("ExtInstImport"));
    assert!(testkit::to_bytes(&import.unwrap().words()[2..]).starts_with(b"GLSL.std.450\0"));
}

#[test]
fn body_value_in_continue() {
    case(
        "body-value-in-continue",
        "{ entry [next head(u0 u0)]
           loop { head(i acc) [next body, exit done]
                  if body [continue cont(acc), exit after]
                  after [continue cont(added)] }
                { cont(kept) [repeat head(next kept)] } escapes(acc) crossing(next)
           done [] }",
    );
}

#[test]
fn break_block_reconvergence() {
    case(
        "break-block-reconvergence",
        "{ entry [next head(u0)]
           loop { head(i) [next test]
                  if test [arm leave, exit after] { true: leave [exit done] } escapes(early)
                  after [continue cont] }
                { cont [repeat head(next)] } escapes(early) crossing(i)
           done [] }",
    );
}

#[test]
fn break_from_selection() {
    case(
        "break-from-selection",
        "{ entry [next head(u0)]
           loop { head(i) [next test, exit done(u7)]
                  if test [arm hit, exit after] { true: hit [exit done(found)] }
                  after [continue cont] }
                { cont [repeat head(next)] } crossing(i)
           done(r) [] }",
    );
}

#[test]
fn case_ends_in_two_breaks() {
    case(
        "case-ends-in-two-breaks",
        "{ switch entry [arm rest, arm one]
             { default: rest [exit done(u3)] }
             { 0x1: if one [arm x, arm y] { true: x [exit done(u1)] } { false: y [exit done(u2)] }
                    never [] }
           done(r) [] }",
    );
}

#[test]
fn case_fallthrough() {
    case(
        "case-fallthrough",
        "{ switch entry [exit done(u7), arm one, arm two(u0)]
             { 0x1: one [arm two(u10)] }
             { 0x2: two(a) [exit done(b)] }
           done(r) [] }",
    );
}

#[test]
fn case_shares_default_first() {
    case(
        "case-shares-default-first",
        "{ switch 5 [arm 23, arm 23, arm 24]
             { default 0x2: 23 [exit 25] }
             { 0x1: 24 [exit 25] }
           25 [] }",
    );
}

#[test]
fn default_falls_on() {
    case(
        "default-falls-on",
        "{ switch 5 [arm 24, arm 23, arm 25]
             { default: 24 [arm 25] }
             { 0x1: 23 [exit 26] }
             { 0x2: 25 [exit 26] }
           26 [] }",
    );
}

#[test]
fn default_in_the_middle() {
    case(
        "default-in-the-middle",
        "{ switch entry [arm rest(u0), arm two, arm five(u0), arm six]
             { 0x2: two [arm rest(u100)] }
             { default: rest(a) [arm five(b)] }
             { 0x5: five(c) [exit done(d)] }
             { 0x6: six [exit done(u9)] }
           done(r) [] }",
    );
}

#[test]
fn emit_mesh_tasks_terminator() {
    case(
        "emit-mesh-tasks-terminator",
        "{ if entry [arm many, arm none] { true: many [] } { false: none [] } done [] }",
    );
}

#[test]
fn every_terminator() {
    let case = case(
        "every-terminator",
        "{ switch shade [exit shaded, arm kill, arm terminate, arm abort, arm demote]
             { 0x1: kill [] } { 0x2: terminate [] } { 0x3: abort [] } { 0x4: demote [exit shaded] }
           shaded [] }
         { if hit [arm ignore, arm stop] { true: ignore [] } { false: stop [] } never [] }
         { emit [] }
         { chosen [] }",
    );
    let blocks = case.module.functions().flat_map(|it| it.blocks());
    let mut ends: Vec<_> = blocks.map(|it| it.terminator().unwrap().opcode()).collect();
    ends.sort();
    ends.dedup();
    let terminators = (0..=u16::MAX).map(Opcode).filter(|it| it.is_terminator());
    assert_eq!(ends.len(), 12);
    assert_eq!(ends, terminators.collect::<Vec<_>>());
}

#[test]
fn irreducible_two_entries() {
    let case = Case::open("irreducible-two-entries");
    let function = case.module.functions().next().unwrap();
    let error = ControlFlowStructurizer::new()
        .structurize(function)
        .unwrap_err();
    assert_eq!(error.blocks(), [case.id("right"), case.id("left")]);
    assert_eq!(function.blocks().len(), 4);
}

#[test]
fn line_between_merge_and_branch() {
    let case = case("line-between-merge-and-branch", ONE_ARMED_IF);
    let &[ReadWarning::LineAfterMerge { offset, block, .. }] = case.module.warnings() else {
        panic!("{:?}", case.module.warnings());
    };
    let marker = case.module.instructions().find(|it| it.offset() == offset);
    assert_eq!(marker.unwrap().opcode().name(), Some("Line"));
    assert_eq!(block, case.id("entry"));
}

#[test]
fn line_info_everywhere() {
    let case = case(
        "line-info-everywhere",
        "{ if entry [arm then, exit done(n u0)] { true: then [exit done(triple u100)] }
           done(r bonus) [] }",
    );
    assert_eq!(case.module.warnings(), []);
}

#[test]
fn loop_break_from_switch() {
    case(
        "loop-break-from-switch",
        "{ entry [next head(u0)]
           loop { head(i) [next pick, exit done(u9)]
                  switch pick [arm other, arm hit]
                    { default: other [exit picked] }
                    { 0x0: hit [exit done(found)] }
                  picked [continue cont] }
                { cont [repeat head(next)] } crossing(i)
           done(r) [] }",
    );
}

#[test]
fn loop_left_only_by_return() {
    case(
        "loop-left-only-by-return",
        "{ entry [] }
         { fe [next head(u0)]
           loop { head(i) [next body]
                  if body [arm x, exit after] { true: x [] }
                  after [continue cont] }
                { cont [repeat head(next)] } crossing(i)
           never [] }",
    );
}

#[test]
fn loop_value_used_after() {
    case(
        "loop-value-used-after",
        "{ entry [next head(u0)]
           loop { head(i) [next body] body [exit done, continue cont] }
                { cont [repeat head(next)] } escapes(i sq) crossing(i)
           done [] }",
    );
}

#[test]
fn phi_read_on_exit_edge() {
    case(
        "phi-read-on-exit-edge",
        "{ entry [next head(u0)]
           loop { head(i) [continue cont] } { cont [repeat head(next), exit done(i)] } crossing(i)
           done(r) [] }",
    );
}

#[test]
fn phi_swap() {
    case(
        "phi-swap",
        "{ entry [next head(u3 u7 u0)]
           loop { head(a b i) [continue cont, exit done] }
                { cont [repeat head(b a next)] } escapes(a b) crossing(a b i)
           done [] }",
    );
}

#[test]
fn pointer_crosses_region() {
    case(
        "pointer-crosses-region",
        "{ entry [next head(u0)]
           loop { head(i) [next body] body [continue cont, exit done] }
                { cont [repeat head(next)] } escapes(slot) crossing(next slot)
           done [] }",
    );
}

#[test]
fn single_block_loop() {
    case(
        "single-block-loop",
        "{ entry [next head(u0 u0)]
           loop { head(i sum) [repeat head(next more), exit done] } { } escapes(more)
           done [] }",
    );
}

#[test]
fn trailing_zero_word() {
    let case = case("trailing-zero-word", ONE_ARMED_IF);
    let &[ReadWarning::Padding { offset, words, .. }] = case.module.warnings() else {
        panic!("{:?}", case.module.warnings());
    };
    assert_eq!((offset, words), (case.module.to_words().len() - 1, 1));
}

#[test]
fn unknown_opcode() {
    let case = case(
        "unknown-opcode",
        "{ if entry [arm then, exit done(n)] { true: then [exit done(triple)] } escapes?
           done(r) [] }",
    );
    let tree = first_tree(&case.module);
    let then = tree.function().block_with_label(case.id("then")).unwrap();
    let unknown = then.instructions().next().unwrap();
    assert_eq!(unknown.words(), [0x0002_EA60, case.id("n").0]);
    let error = tree.escapes().unwrap_err();
    assert_eq!(
        (error.opcode(), error.offset()),
        (Opcode(60000), unknown.offset())
    );
    assert!(error.to_string().contains("60000"), "{error}");
}

#[test]
fn unreachable_merge_in_function() {
    case(
        "unreachable-merge-in-function",
        "{ entry [] } { if fe [arm x, arm y] { true: x [] } { false: y [] } never [] }",
    );
}

#[test]
fn wide_selector() {
    case(
        "wide-selector",
        "{ switch entry [arm other, arm low, arm high, arm high, arm top]
             { default: other [exit done(u9)] }
             { 0x1: low [exit done(u10)] }
             { 0x100000001 0x200000000: high [exit done(u20)] }
             { 0x300000001: top [exit done(u30)] }
           done(r) [] }",
    );
}
