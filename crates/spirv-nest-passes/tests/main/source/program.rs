//! Reads the text of the source view as a compiler would, into a list of operations with jumps between them.
//! It panics on a name that is not in scope.

use std::collections::HashMap;

use super::expression::{self, Expression, Number};

pub(super) enum Operation {
    /// Gives a variable its first value, which must have the declared type if that is a number's.
    Declare(usize, Option<Number>, Expression),
    Assign(Expression, Expression),
    Evaluate(Expression),
    /// Goes to a label, unless the condition holds.
    JumpUnless(Expression, String),
    Jump(String),
    /// Goes to the label that is made of this prefix and the value, or else `default`, or else `end`.
    Switch(Expression, String),
    Return(Expression),
    Unreachable,
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) operations: Vec<Operation>,
    /// The index of the operation at each label and at each function.
    pub(super) labels: HashMap<String, usize>,
    /// The variables of each function's parameters.
    pub(super) params: HashMap<String, Vec<usize>>,
    pub(super) variables: usize,
    scopes: Vec<Scope>,
    function: String,
}

#[derive(Default)]
struct Scope {
    keyword: &'static str,
    /// What its own labels start with.
    prefix: String,
    names: HashMap<String, usize>,
    /// How many cases or `else` arms have started.
    arms: usize,
    /// The last clause of a `for`.
    update: Option<Operation>,
}

impl Program {
    pub(super) fn read(text: &str) -> Self {
        let mut program = Self::default();
        program.open("module");
        let lines = text
            .lines()
            .map(|it| it.split(" // ").next().unwrap().trim());
        for line in lines.filter(|it| !it.is_empty()) {
            match program.scopes.len() {
                1 => program.global(line),
                _ => program.line(line),
            }
        }
        assert_eq!(program.scopes.len(), 1, "a brace is not closed");
        program
    }

    fn global(&mut self, line: &str) {
        if let Some((_, rest)) = line.split_once("var<") {
            let declaration =
                self.declaration(rest.split_once("> ").unwrap().1.trim_end_matches(';'));
            self.operations.push(declaration);
        } else if let Some((_, rest)) = line.split_once("fn ") {
            let (name, params) = rest.split_once('(').unwrap();
            // What comes before the first function sets up the globals.
            self.operations
                .push(Operation::Return(Expression::Undefined));
            self.open("fn");
            self.function = name.to_owned();
            self.mark(name.to_owned());
            let names = params.split(", ").filter_map(|it| it.split_once(": "));
            let params = names.map(|it| self.declare(it.0)).collect();
            self.params.insert(name.to_owned(), params);
        }
    }

    fn open(&mut self, keyword: &'static str) -> String {
        let place = (self.operations.len(), self.labels.len(), self.scopes.len());
        let prefix = format!("{keyword} {place:?} ");
        self.scopes.push(Scope {
            keyword,
            prefix: prefix.clone(),
            ..Scope::default()
        });
        prefix
    }

    fn mark(&mut self, label: String) {
        assert_eq!(self.labels.insert(label, self.operations.len()), None);
    }

    fn declare(&mut self, name: &str) -> usize {
        assert!(
            self.scopes.iter().all(|it| !it.names.contains_key(name)),
            "`{name}` hides another"
        );
        self.variables += 1;
        self.scopes
            .last_mut()
            .unwrap()
            .names
            .insert(name.to_owned(), self.variables - 1);
        self.variables - 1
    }

    fn parse(&self, text: &str) -> Expression {
        expression::parse(text, &|name| {
            self.scopes
                .iter()
                .find_map(|it| it.names.get(name).copied())
        })
    }

    fn innermost(&self, keywords: &[&str]) -> &Scope {
        self.scopes
            .iter()
            .rfind(|it| keywords.contains(&it.keyword))
            .unwrap()
    }

    fn line(&mut self, line: &str) {
        if let Some(label) = line.strip_suffix(':') {
            self.mark(format!("{}:{label}", self.function));
        } else if let Some(head) = line.strip_suffix(" {") {
            self.head(head);
        } else if line == "}" {
            self.close();
        } else {
            let statement = self.statement(line.strip_suffix(';').unwrap());
            self.operations.push(statement);
        }
    }

    fn head(&mut self, head: &str) {
        let (keyword, rest) = head.split_once(' ').unwrap_or((head, ""));
        match keyword {
            "if" => {
                let prefix = self.open("if");
                self.operations
                    .push(Operation::JumpUnless(self.parse(rest), prefix + "arm 0"));
            }
            "}" => {
                let scope = self.scopes.last_mut().unwrap();
                scope.names.clear();
                scope.arms += 1;
                let (prefix, arm) = (scope.prefix.clone(), scope.arms);
                self.operations
                    .push(Operation::Jump(format!("{prefix}end")));
                self.mark(format!("{prefix}arm {}", arm - 1));
                if let Some(condition) = rest.strip_prefix("else if ") {
                    self.operations.push(Operation::JumpUnless(
                        self.parse(condition),
                        format!("{prefix}arm {arm}"),
                    ));
                }
            }
            "switch" => {
                let prefix = self.open("switch");
                self.operations
                    .push(Operation::Switch(self.parse(rest), prefix));
            }
            "once" => _ = self.open("switch"),
            "case" | "default" | "join" => self.case(head.trim_start_matches("case ")),
            "continuing" => {
                self.mark(format!("{}continue", self.innermost(&["loop"]).prefix));
                self.open("continuing");
            }
            "loop" => self.open_loop(["", "", ""]),
            "while" => self.open_loop(["", rest, ""]),
            "for" => {
                let clauses: Vec<&str> =
                    rest[1..rest.len() - 1].split(';').map(str::trim).collect();
                self.open_loop(clauses.try_into().unwrap());
            }
            _ => panic!("`{head}` opens nothing"),
        }
    }

    fn case(&mut self, selectors: &str) {
        let switch = self.scopes.last_mut().unwrap();
        let (prefix, arm) = (switch.prefix.clone(), switch.arms);
        switch.arms += 1;
        self.mark(format!("{prefix}arm {arm}"));
        for selector in selectors.split(", ").filter(|&it| it != "join") {
            let value = (selector != "default")
                .then(|| super::machine::constant(&self.parse(selector)).to_string());
            self.mark(format!("{prefix}{}", value.as_deref().unwrap_or(selector)));
        }
        self.open("case");
    }

    fn open_loop(&mut self, [initializer, condition, update]: [&str; 3]) {
        let prefix = self.open("loop");
        if !initializer.is_empty() {
            let statement = self.statement(initializer);
            self.operations.push(statement);
        }
        self.mark(format!("{prefix}start"));
        if !condition.is_empty() {
            self.operations
                .push(Operation::JumpUnless(self.parse(condition), prefix + "end"));
        }
        self.scopes.last_mut().unwrap().update =
            (!update.is_empty()).then(|| self.statement(update));
    }

    fn close(&mut self) {
        let Scope {
            keyword,
            prefix,
            arms,
            update,
            ..
        } = self.scopes.pop().unwrap();
        match keyword {
            "fn" => self
                .operations
                .push(Operation::Return(Expression::Undefined)),
            "if" => self.mark(format!("{prefix}arm {arms}")),
            "case" => self.operations.push(Operation::Jump(format!(
                "{}end",
                self.innermost(&["switch"]).prefix
            ))),
            "loop" => {
                self.labels
                    .entry(format!("{prefix}continue"))
                    .or_insert(self.operations.len());
                self.operations.extend(update);
                self.operations
                    .push(Operation::Jump(format!("{prefix}start")));
            }
            _ => {}
        }
        self.mark(prefix + "end");
    }

    fn declaration(&mut self, text: &str) -> Operation {
        let (head, value) = text.split_once(" = ").unwrap_or((text, "undef"));
        let ((name, ty), value) = (
            head.split_once(": ").expect("a declaration has a type"),
            self.parse(value),
        );
        Operation::Declare(self.declare(name), Number::of_type(ty), value)
    }

    fn statement(&mut self, text: &str) -> Operation {
        let label =
            |keywords: &[&str], name: &str| format!("{}{name}", self.innermost(keywords).prefix);
        match text.split_once(' ').unwrap_or((text, "")) {
            ("let" | "var", rest) => self.declaration(rest),
            ("break", "") => Operation::Jump(label(&["loop", "switch"], "end")),
            ("break", rest) => Operation::JumpUnless(
                self.parse(&format!("!({})", &rest[3..])),
                label(&["loop"], "end"),
            ),
            ("continue", _) => Operation::Jump(label(&["loop"], "continue")),
            ("fallthrough", _) => Operation::Jump(label(
                &["switch"],
                &format!("arm {}", self.innermost(&["switch"]).arms),
            )),
            ("goto", name) => Operation::Jump(format!("{}:{name}", self.function)),
            ("return", value) => {
                Operation::Return(self.parse(if value.is_empty() { "undef" } else { value }))
            }
            ("unreachable", _) => Operation::Unreachable,
            _ => self
                .assignment(text)
                .unwrap_or_else(|| Operation::Evaluate(self.parse(text))),
        }
    }

    fn assignment(&self, text: &str) -> Option<Operation> {
        let step = ["++", "--"]
            .into_iter()
            .find_map(|it| Some((text.strip_suffix(it)?, &it[..1], "1u")));
        let (target, operator, value) = step.or_else(|| {
            let mut operators =
                ["", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"].into_iter();
            operators.find_map(|it| {
                text.split_once(&format!(" {it}= "))
                    .map(|(target, value)| (target, it, value))
            })
        })?;
        let (target, value) = (self.parse(target), self.parse(value));
        Some(match operator {
            "" => Operation::Assign(target, value),
            _ => Operation::Assign(
                target.clone(),
                Expression::Binary(operator.to_owned(), [target, value].into()),
            ),
        })
    }
}
