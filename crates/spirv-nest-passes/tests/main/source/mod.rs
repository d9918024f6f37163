//! The source view. An interpreter of its text must compute what the test kit's interpreter does for the module.

mod control_flow;
mod examples;
mod expression;
mod machine;
mod program;

use spirv_nest::Module;
use spirv_nest_passes::{SourceOptions, to_source};
use testkit::generate::{self, BUFFER_WORDS, Config};
use testkit::shapes;

use program::Program;

fn source_of(words: &[u32]) -> String {
    to_source(
        &Module::from_words(words).unwrap(),
        &SourceOptions::default(),
    )
    .unwrap()
}

/// Runs a module and its text on several inputs. Returns how many runs were compared: a module that does not end, or
/// that branches on an undefined value, has no right result.
fn compare(words: &[u32], text: &str, label: &str) -> usize {
    let judge = || {
        let (mut program, mut compared) = (None, 0);
        for input in [0, 1, 2, 3, 100, u32::MAX] {
            let mut expected = vec![0; BUFFER_WORDS];
            expected[0] = input;
            let mut found = expected.clone();
            if let Ok((_, None)) = testkit::interpret::trace_start(words, &mut expected, 2000) {
                machine::run(
                    program.get_or_insert_with(|| Program::read(text)),
                    &mut found,
                );
                assert_eq!(found, expected, "for the input {input}");
                compared += 1;
            }
        }
        compared
    };
    std::panic::catch_unwind(judge)
        .unwrap_or_else(|_| panic!("the text of {label} is wrong:\n{text}"))
}

/// Compares the modules of some seeds, of which `percent` must have a right result. Returns all their text.
fn compare_seeds(generate: impl Fn(u64) -> Vec<u32>, percent: usize) -> String {
    let seeds: usize = std::env::var("SOURCE_SEEDS").map_or(200, |it| it.parse().unwrap());
    let (mut all, mut compared) = (String::new(), 0);
    for seed in 0..seeds as u64 {
        let words = generate(seed);
        let text = source_of(&words);
        compared += compare(&words, &text, &format!("seed {seed}"));
        all += &text;
    }
    assert!(
        compared * 100 >= 6 * seeds * percent,
        "only {compared} runs were compared"
    );
    all
}

fn runnable() -> Config {
    Config {
        handles: false,
        ..Config::default()
    }
}

#[test]
fn the_text_of_valid_shaders_computes_what_they_do() {
    let all = compare_seeds(|seed| generate::valid(seed, &runnable()), 100);
    for form in [
        "fallthrough;",
        "goto ",
        "continuing {",
        "break if ",
        "} else if ",
    ] {
        assert!(all.contains(form), "no text has `{form}`");
    }
    // In a valid shader, each jump into a case is a `fallthrough`.
    let lines: Vec<&str> = all.lines().map(str::trim).collect();
    for pair in lines.windows(2) {
        let opens_case = ["case ", "default "]
            .iter()
            .any(|it| pair[0].starts_with(it));
        assert!(!(opens_case && pair[1].ends_with(':')), "{pair:?}");
    }
}

#[test]
fn the_text_of_any_graph_computes_what_it_does() {
    let all = compare_seeds(|seed| generate::arbitrary(seed, &runnable()), 100);
    for form in ["nesting inferred", "not nested", "once {", "goto "] {
        assert!(all.contains(form), "no text has `{form}`");
    }
}

#[test]
fn the_text_of_counted_loops_computes_what_they_do() {
    assert!(compare_seeds(generate::counting, 30).contains("(at most "));
}

#[test]
fn the_text_of_slightly_invalid_shaders_computes_what_they_do() {
    // Without the changes to phis, after which a value may have no definition.
    let has_values = |words: &Vec<u32>| {
        let findings = spirv_nest::check(&Module::from_words(words).unwrap());
        !findings.iter().any(|it| {
            ["phi-", "def-", "undefined"]
                .iter()
                .any(|word| it.rule().to_string().contains(word))
        })
    };
    let generate = |seed: u64| {
        (0..)
            .map(|it| generate::near_miss(seed * 100 + it, &runnable()))
            .find(has_values)
            .unwrap()
    };
    compare_seeds(generate, 50);
}

#[test]
fn text_stays_in_proportion_on_a_small_stack() {
    let shapes = [
        shapes::nest(spirv_nest::limits::MAX_TREE_DEPTH + 1),
        shapes::escaping_values(300),
        shapes::crowded_case(300),
        shapes::pointer_copies(2000),
        shapes::call_chain(2000),
        shapes::irreducible(2000, 1),
    ];
    let print_all = move || {
        for (index, words) in shapes.iter().enumerate() {
            assert!(source_of(words).len() < 160 * words.len(), "shape {index}");
        }
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(print_all)
        .unwrap()
        .join()
        .unwrap();
}
