use std::collections::HashSet;

use spirv_nest::analysis::{Cfg, Content, ReachingStores};
use spirv_nest::{Block, Id, Instruction, Opcode};
use testkit::assemble::example;

use crate::support::{fixture, named, read};

/// The offsets of the writes that can be the last one, with `None` for no write at all.
type Writes = HashSet<Option<usize>>;

fn follow_joins(
    stores: &ReachingStores<'_>,
    cfg: &Cfg,
    variable: Id,
    start: Content<'_>,
) -> Writes {
    let (mut writes, mut seen, mut pending) = (Writes::new(), HashSet::new(), vec![start]);
    while let Some(content) = pending.pop() {
        match content {
            Content::Initial => writes.extend([None]),
            Content::Stored { store, .. } | Content::Changed(store) => {
                writes.extend([Some(store.offset())])
            }
            Content::Joined(block) if seen.insert(block) => {
                let sources = cfg.predecessors(block).iter();
                pending.extend(sources.filter_map(|&it| stores.at_end(variable, it)));
            }
            _ => {}
        }
    }
    writes
}

/// The reference implementation, which walks back along every path.
fn search_paths(cfg: &Cfg, start: Block<'_>, load: Instruction<'_>) -> Writes {
    let (mut writes, mut seen, mut pending) =
        (Writes::new(), HashSet::new(), vec![(start, load.offset())]);
    while let Some((block, end)) = pending.pop() {
        let is_write = |it: &Instruction<'_>| {
            it.offset() < end && it.opcode() == Opcode::Store && it.words()[1] == load.words()[3]
        };
        match block.instructions().filter(is_write).last() {
            Some(store) => writes.extend([Some(store.offset())]),
            None if block.id().index() == 0 => writes.extend([None]),
            None => {
                let sources = block.predecessors().filter(|it| cfg.is_reachable(it.id()));
                pending.extend(
                    sources
                        .filter(|&it| seen.insert(it))
                        .map(|it| (it, usize::MAX)),
                );
            }
        }
    }
    writes
}

#[test]
fn each_load_sees_the_stores_that_a_search_of_all_paths_finds() {
    let (mut random, mut joined) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..500 {
        let count = random.usize(1..12);
        let mut text = "%pointer = OpTypePointer Function %uint
            %entry = OpLabel
            %v0 = OpVariable %pointer Function
            %v1 = OpVariable %pointer Function
            OpBranch %b0\n"
            .to_owned();
        for block in 0..count {
            text += &format!("%b{block} = OpLabel\n");
            for step in 0..random.usize(0..4) {
                text += &match (random.bool(), random.usize(..2)) {
                    (true, it) => format!("OpStore %v{it} %n\n"),
                    (false, it) => format!("%l{block}.{step} = OpLoad %uint %v{it}\n"),
                };
            }
            let [yes, no] = [(); 2].map(|()| random.usize(..count));
            text += &format!("OpBranchConditional %c %b{yes} %b{no}\n");
        }
        let words = example(&text);
        let module = read(&words);
        let function = module.functions().next().unwrap();
        let cfg = Cfg::new(function);
        let stores = ReachingStores::new(function, &cfg).unwrap();
        for load in function
            .instructions()
            .filter(|it| it.opcode() == Opcode::Load)
        {
            let block = module.block_of(load).unwrap();
            let seen = stores.seen_by(load);
            let found = seen.map(|it| follow_joins(&stores, &cfg, Id(load.words()[3]), it));
            let expected = cfg
                .is_reachable(block.id())
                .then(|| search_paths(&cfg, block, load));
            assert_eq!(found, expected, "{text}");
            joined += usize::from(matches!(seen, Some(Content::Joined(_))));
        }
    }
    assert!(joined > 300, "{joined}");
}

#[test]
fn a_variable_is_followed_until_its_address_gets_away() {
    for (middle, expected) in [
        ("%other = OpLoad %uint %part", "stored"),
        ("OpStore %part %n", "OpStore"),
        ("OpCopyMemory %pair %spare", "OpCopyMemory"),
        ("OpCopyMemory %spare %pair", "stored"),
        ("%call = OpFunctionCall %void %main %part", "OpFunctionCall"),
        ("%call = OpFunctionCall %UintPtr %main %part", "lost"),
        ("%either = OpSelect %UintPtr %c %part %part", "lost"),
        ("OpStore %spare %pair", "lost"),
        ("OpStore %part %n !1", "lost"),
        ("OpDecorate %pair Volatile", "lost"),
        (
            "OpCapability Kernel\n%call = OpFunctionCall %void %main %part",
            "lost",
        ),
    ] {
        let words = example(&format!(
            "%Pair = OpTypeStruct %uint %uint
            %PairPtr = OpTypePointer Function %Pair
            %UintPtr = OpTypePointer Function %uint
            %zero = OpConstant %uint 0
            %zeroes = OpConstantNull %Pair
            %entry = OpLabel
            %pair = OpVariable %PairPtr Function
            %spare = OpVariable %PairPtr Function
            %part = OpAccessChain %UintPtr %pair %zero
            OpStore %pair %zeroes
            {middle}
            %load = OpLoad %uint %part
            OpReturn"
        ));
        let module = read(&words);
        let function = module.functions().next().unwrap();
        let cfg = Cfg::new(function);
        let stores = ReachingStores::new(function, &cfg).unwrap();
        let found = match stores.seen_by(module.definition(named(&module, "load")).unwrap()) {
            Some(Content::Stored { value, .. }) if value == named(&module, "zeroes") => {
                "stored".into()
            }
            Some(Content::Changed(write)) => write.opcode().to_string(),
            None => "lost".into(),
            other => format!("{other:?}"),
        };
        assert_eq!(found, expected, "{middle}");
    }
}

#[test]
fn the_counter_of_an_unoptimized_loop_joins_its_start_and_its_step() {
    let module = fixture("shaders/counters.spv");
    let function = module.functions().next().unwrap();
    let cfg = Cfg::new(function);
    let stores = ReachingStores::new(function, &cfg).unwrap();
    let header = function
        .blocks()
        .find(|it| it.merge_info().is_some())
        .unwrap();
    let test = header.edges().next().unwrap().target().unwrap();
    let load = test.instructions().next().unwrap();
    assert_eq!(stores.seen_by(load), Some(Content::Joined(header.id())));

    let maker = |source: Block<'_>| match stores.at_end(Id(load.words()[3]), source.id()) {
        Some(Content::Stored { value, .. }) => module.definition(value).unwrap().opcode(),
        other => panic!("{other:?}"),
    };
    assert!(
        header
            .predecessors()
            .map(maker)
            .eq([Opcode::Constant, Opcode::IAdd])
    );
}
