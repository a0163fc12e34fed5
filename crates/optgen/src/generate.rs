//! Checks rules and writes their Rust code.
//!
//! A rule becomes one method of `Memo`. Each test of its pattern opens a block, and the innermost
//! block builds the replacement. Variables are references throughout.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::syntax::*;
use crate::{Error, Mistake, Source};

type Checked<T> = Result<T, Mistake>;

/// The families whose operands are ids in the memo, with their rules' further parameters.
const ARENAS: [(&str, &str); 2] = [("Rel", ""), ("Scalar", ", v_type: &DataType")];

pub fn generate(files: &[(&Source, File)], helpers: &[String]) -> Result<String, Error> {
    let operators = files.iter().flat_map(|(_, file)| &file.operators);
    let operators = operators.map(|operator| (&*operator.name.text, operator)).collect();
    let (mut table, mut methods) = (String::new(), String::new());
    let mut names = HashSet::new();
    let mut dispatch = Dispatch::default();
    for (source, file) in files {
        for rule in &file.rules {
            let Rule { name, summary, .. } = rule;
            let number = names.len();
            if !names.insert(&name.text) {
                let message = format!("there is another rule called {}", name.text);
                return Err(Mistake::new(name.line, message).within(source));
            }
            let mut writer = RuleWriter::new(&operators, helpers, &source.path);
            let roots = writer.rule(rule).map_err(|mistake| mistake.within(source))?;
            roots.iter().for_each(|root| dispatch.add(rule, number, root));
            methods += &writer.code;
            let (name, set) = (&name.text, &source.set);
            table += &format!("Rule {{ name: {name:?}, set: {set:?}, summary: {summary:?} }},\n");
        }
    }
    let (count, dispatch) = (names.len(), dispatch.code());
    Ok(format!(
        "pub static RULES: [Rule; {count}] = [\n{table}];\nimpl Memo<'_> {{\n{dispatch}{methods}}}\n"
    ))
}

/// For each entry point and operator, the code that tries the operator's rules.
#[derive(Default)]
struct Dispatch {
    normalize_rel: BTreeMap<String, String>,
    normalize_scalar: BTreeMap<String, String>,
    explore: BTreeMap<String, String>,
}

impl Dispatch {
    fn add(&mut self, rule: &Rule, number: usize, root: &Operator) {
        let (arms, arguments, action) = match (rule.explores, &*root.family) {
            (true, _) => (&mut self.explore, "node", format!("found.push(({number}, new))")),
            (_, "Rel") => (&mut self.normalize_rel, "node", "return Some(new)".to_owned()),
            _ => (&mut self.normalize_scalar, "node, ty", "return Some(new)".to_owned()),
        };
        let method = snake_case(&rule.name.text);
        *arms.entry(path(root)).or_default() += &format!(
            "if self.is_enabled({number}) && let Some(new) = self.rule_{method}({arguments}) \
             {{ self.record({number}); {action}; }}\n"
        );
    }

    fn code(&self) -> String {
        let method = |signature: &str, arms: &BTreeMap<String, String>, result: &str| {
            let arm = |(operator, body)| format!("{operator} {{ .. }} => {{\n{body}}}\n");
            let arms: String = arms.iter().map(arm).collect();
            format!("pub fn {signature} {{\nmatch node {{\n{arms}_ => {{}}\n}}\n{result}\n}}\n")
        };
        let rel = "normalize_rel(&mut self, node: &Rel) -> Option<RelId>";
        let scalar =
            "normalize_scalar(&mut self, node: &Scalar, ty: &DataType) -> Option<ScalarId>";
        let explore = "explore(&mut self, node: &Rel, found: &mut Vec<(usize, RelId)>)";
        method(rel, &self.normalize_rel, "None")
            + &method(scalar, &self.normalize_scalar, "None")
            + &method(explore, &self.explore, "")
    }
}

struct RuleWriter<'a> {
    operators: &'a HashMap<&'a str, &'a Operator>,
    helpers: &'a [String],
    path: &'a str,
    code: String,
    open_blocks: usize,
    temporaries: usize,
    /// Each variable, and whether it borrows from the memo, which the replacement will change.
    variables: BTreeMap<String, bool>,
}

impl<'a> RuleWriter<'a> {
    fn new(operators: &'a HashMap<&str, &Operator>, helpers: &'a [String], path: &'a str) -> Self {
        let (code, variables) = Default::default();
        RuleWriter { operators, helpers, path, code, open_blocks: 0, temporaries: 0, variables }
    }

    /// Writes the rule's method, and returns the operators that it starts from.
    fn rule(&mut self, rule: &Rule) -> Checked<Vec<&'a Operator>> {
        let line = rule.name.line;
        let no_root = || Mistake::new(line, "a pattern starts with a relation or a scalar");
        let Shape::Operator { names, .. } = &rule.pattern.shape else { return Err(no_root()) };
        let roots = names.iter().map(|name| self.operator(name)).collect::<Checked<Vec<_>>>()?;
        let arena = ARENAS.iter().find(|(family, _)| *family == roots[0].family);
        let &(family, parameters) = arena.ok_or_else(no_root)?;
        if !parameters.is_empty() {
            if rule.explores {
                return Err(Mistake::new(line, "only relations are explored"));
            }
            self.variables.insert("type".to_owned(), false);
        }
        let method = snake_case(&rule.name.text);
        self.code += &format!(
            "// {}:{line}\n#[inline]\n\
             fn rule_{method}(&mut self, node: &{family}{parameters}) -> Option<{family}Id> {{\n",
            self.path
        );
        self.pattern(&rule.pattern, "node", false)?;
        self.detach(&rule.replacement);
        let result = self.owned(&rule.replacement)?;
        self.code += &format!("return Some({result});\n{}", "}".repeat(self.open_blocks));
        self.code += "\nNone\n}\n";
        Ok(roots)
    }

    fn pattern(&mut self, pattern: &Pattern, subject: &str, borrowed: bool) -> Checked<()> {
        if let Some(name) = &pattern.binding {
            self.bind(name, borrowed)?;
            self.code += &format!("let v_{} = {subject};\n", name.text);
        }
        match &pattern.shape {
            Shape::Anything => {}
            Shape::Operator { names, operands } => {
                self.destructure(names, operands, subject, borrowed)?;
            }
            Shape::List(items) => {
                let names: Vec<_> = items.iter().map(|_| self.temporary()).collect();
                self.open(format!("if let [{}] = &{subject}[..]", names.join(", ")));
                for (item, name) in items.iter().zip(&names) {
                    self.pattern(item, name, borrowed)?;
                }
            }
            Shape::AnyItem(item) => {
                let name = self.temporary();
                self.open(format!("for {name} in {subject}.iter()"));
                self.pattern(item, &name, borrowed)?;
            }
        }
        pattern.conditions.iter().try_for_each(|condition| self.condition(condition))
    }

    fn destructure(
        &mut self,
        names: &[Name],
        operands: &[Pattern],
        subject: &str,
        borrowed: bool,
    ) -> Checked<()> {
        let temporaries: Vec<_> = operands.iter().map(|_| self.temporary()).collect();
        let mut variants = Vec::new();
        let mut is_id = false;
        for name in names {
            let operator = self.operator(name)?;
            if !operands.is_empty() {
                check_arity(operator, name, operands.len())?;
            }
            is_id = subject != "node" && is_in_arena(operator);
            let fields = operator.fields.iter().zip(&temporaries);
            let fields: String = fields.map(|(field, name)| format!("{field}: {name}, ")).collect();
            variants.push(format!("{} {{ {fields}.. }}", path(operator)));
        }
        let value = if is_id { format!("&self[*{subject}]") } else { subject.to_owned() };
        self.open(format!("if let {} = {value}", variants.join(" | ")));
        let mut pairs = operands.iter().zip(&temporaries);
        pairs.try_for_each(|(operand, name)| self.pattern(operand, name, borrowed || is_id))
    }

    fn condition(&mut self, condition: &Condition) -> Checked<()> {
        match condition {
            Condition::Test { negated, call } => {
                let call = self.owned(call)?;
                self.open(format!("if {}{call}", if *negated { "!" } else { "" }));
            }
            Condition::Extract { binding, call } => {
                let call = self.owned(call)?;
                self.bind(binding, false)?;
                self.open(format!("if let Some(v_{}) = &{call}", binding.text));
            }
        }
        Ok(())
    }

    /// Copies what `expression` needs out of the memo.
    fn detach(&mut self, expression: &Expression) {
        match expression {
            Expression::Variable(Name { text, .. }) => {
                if self.variables.get_mut(text).is_some_and(std::mem::take) {
                    self.code += &format!("let v_{text} = &Clone::clone(v_{text});\n");
                }
            }
            Expression::Constant(_) => {}
            Expression::Call { arguments: items, .. } | Expression::List(items) => {
                items.iter().for_each(|item| self.detach(item));
            }
        }
    }

    /// Code for the value itself, as an operator takes it.
    fn owned(&mut self, expression: &Expression) -> Checked<String> {
        match expression {
            Expression::Variable(name) => Ok(format!("Clone::clone({})", self.variable(name)?)),
            Expression::Constant(name) if name.text.parse::<u64>().is_ok() => Ok(name.text.clone()),
            Expression::Constant(name) => Ok(path(self.operator(name)?)),
            Expression::List(items) => Ok(format!("vec![{}]", self.arguments(items, false)?)),
            Expression::Call { name, optional, arguments } => {
                let function = snake_case(&name.text);
                let operator = self.operators.get(&*name.text).copied();
                if let Some(operator) = operator {
                    check_arity(operator, name, arguments.len())?;
                } else if !self.helpers.contains(&function) {
                    return Err(Mistake::new(name.line, format!("no helper is called {function}")));
                }
                let arguments = self.arguments(arguments, operator.is_none())?;
                Ok(match operator {
                    Some(plain) if !is_in_arena(plain) => format!("{}({arguments})", path(plain)),
                    _ if *optional => format!("self.{function}({arguments})?"),
                    _ => format!("self.{function}({arguments})"),
                })
            }
        }
    }

    /// Evaluates nested calls first, as each of them borrows the memo. Helpers take views.
    fn arguments(&mut self, arguments: &[Expression], as_views: bool) -> Checked<String> {
        let mut values = Vec::new();
        for argument in arguments {
            let value = match argument {
                Expression::Variable(name) if as_views => self.variable(name)?,
                Expression::Constant(_) => {
                    values.push(self.owned(argument)?);
                    continue;
                }
                _ => {
                    let (value, name) = (self.owned(argument)?, self.temporary());
                    self.code += &format!("let {name} = {value};\n");
                    name
                }
            };
            values.push(if as_views { value + ".view()" } else { value });
        }
        Ok(values.join(", "))
    }

    fn bind(&mut self, name: &Name, borrowed: bool) -> Checked<()> {
        match self.variables.insert(name.text.clone(), borrowed) {
            None => Ok(()),
            Some(_) => Err(Mistake::new(name.line, format!("${} is bound twice", name.text))),
        }
    }

    fn variable(&self, name: &Name) -> Checked<String> {
        if self.variables.contains_key(&name.text) {
            return Ok(format!("v_{}", name.text));
        }
        Err(Mistake::new(name.line, format!("${} is not bound by the pattern", name.text)))
    }

    fn operator(&self, name: &Name) -> Checked<&'a Operator> {
        let unknown = || Mistake::new(name.line, format!("no operator is called {}", name.text));
        self.operators.get(&*name.text).copied().ok_or_else(unknown)
    }

    fn open(&mut self, head: String) {
        self.code += &format!("{head} {{\n");
        self.open_blocks += 1;
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }
}

fn check_arity(operator: &Operator, name: &Name, given: usize) -> Checked<()> {
    let wanted = operator.fields.len();
    if wanted == given {
        return Ok(());
    }
    Err(Mistake::new(name.line, format!("{} has {wanted} operands, not {given}", name.text)))
}

fn is_in_arena(operator: &Operator) -> bool {
    ARENAS.iter().any(|(family, _)| *family == operator.family)
}

fn path(operator: &Operator) -> String {
    format!("{}::{}", operator.family, operator.name.text)
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
