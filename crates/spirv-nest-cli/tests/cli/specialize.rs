use testkit::fixture;

use crate::support::pipe;

#[test]
fn specialize_takes_values_by_their_type() {
    let module = fixture("cases/constant-through-variables.spv");
    (pipe("specialize - --constant 7=0 8=true -o -", &module).exits(0))
        .says("fixed 1 constant, and folded 2 conditions")
        .says("no specialization constant 8");
    pipe("specialize - --constant 7=1.5 -o -", &module)
        .exits(1)
        .says("it is an integer from 0");
    pipe("specialize - --constant 7 -o -", &module)
        .exits(2)
        .says("SPEC_ID=VALUE");
}
