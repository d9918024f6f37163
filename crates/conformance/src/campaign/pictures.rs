//! Checks that Graphviz can draw the graph of every readable module, with a box for each block.

use anyhow::{Result, ensure};
use conformance::pictures::{Graphviz, Show};
use testkit::generate::{self, Config};

use super::{Options, Round};

pub(crate) fn run(options: &Options) -> Result<()> {
    let (show, graphviz) = (Show::build()?, Graphviz::find()?);
    let round = Round {
        name: "pictures",
        short: 40,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    round
        .run(options, |subject, tally| {
            let Ok(module) = spirv_nest::Module::from_words(&subject.words) else {
                tally.count("does not read");
                return Ok(());
            };
            let svg = graphviz.draw(&show.picture("dot", &testkit::to_bytes(&subject.words))?)?;
            for block in module.functions().flat_map(|function| function.blocks()) {
                let title = format!("<title>b{}</title>", block.offset());
                ensure!(svg.contains(&title), "block {} has no box", block.label());
            }
            tally.count("drawn");
            Ok(())
        })?
        .require(&[("drawn", 100)])
}
