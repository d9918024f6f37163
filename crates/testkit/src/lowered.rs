//! Judges the text of the example `lower` as a compiler would: each name must be in scope.

use fxhash::FxHashSet;

/// Returns how many functions there are, or else the first line that names a local value or a label
/// that is not in scope.
pub fn check_scopes(text: &str) -> Result<usize, String> {
    let locals: FxHashSet<&str> = text.lines().filter_map(declared).collect();
    let (mut scopes, mut functions): (Vec<Vec<&str>>, usize) = (Vec::new(), 0);
    for line in text.lines().map(str::trim) {
        if line.starts_with('}') {
            scopes.pop().ok_or("a brace closes nothing")?;
        }
        let is_heading = line.starts_with('\'');
        let name = declared(line).or(names(line).next().filter(|_| is_heading));
        let is_lost = |used: &&str| {
            let is_local = locals.contains(used) || used.starts_with("'b");
            is_local && !scopes.iter().flatten().any(|known| known == used)
        };
        if let Some(lost) = names(line).filter(|&it| Some(it) != name).find(is_lost) {
            return Err(format!("{lost} is not in scope in `{line}`"));
        }
        if line.ends_with('{') {
            functions += usize::from(scopes.is_empty());
            scopes.push(Vec::new());
        }
        if let Some(scope) = scopes.last_mut() {
            scope.extend(name);
        }
    }
    match scopes.is_empty() {
        true => Ok(functions),
        false => Err("a brace is not closed".to_owned()),
    }
}

fn declared(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix("let ")?;
    names(rest.trim_start_matches("mut ")).next()
}

fn names(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"_'".contains(letter);
    line.split(is_separator).filter(|name| !name.is_empty())
}

#[test]
fn a_name_outside_its_scope_is_found() {
    let text = |last| format!("fn f() {{\n'b1: {{\nlet _2: u32 = OpUndef();\n}}\n{last}\n}}");
    assert_eq!(check_scopes(&text("OpNop();")), Ok(1));
    assert!(check_scopes(&text("OpStore(_2);")).is_err());
    assert!(check_scopes(&text("break 'b1;")).is_err());
}
