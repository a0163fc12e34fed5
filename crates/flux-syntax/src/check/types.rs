//! Types, held in an arena in which a variable turns into a link once it is known.
//!
//! Each variable has a level: how many assignments and functions lie around the place that it is
//! visible from. One deeper than an assignment is generic in that assignment's type.

use std::rc::Rc;

use foldhash::HashMap;
use thalweg_plan::with_stack;

use crate::ast::{Name, ParameterMode, TypeExpr, TypeScheme};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

pub const BASIC_NAMES: [&str; 9] =
    ["int", "uint", "float", "string", "time", "duration", "bool", "bytes", "regexp"];

impl Type {
    pub const INT: Type = Type(0);
    pub const FLOAT: Type = Type(2);
    pub const STRING: Type = Type(3);
    pub const TIME: Type = Type(4);
    pub const DURATION: Type = Type(5);
    pub const BOOL: Type = Type(6);
    pub const REGEXP: Type = Type(8);
    /// Agrees with every type. It stands where nothing is known, such as after an error.
    pub const ANY: Type = Type(9);
}

/// A set of constraints, by their positions in [`KINDS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u16);

/// Each kind, and the types that have it.
const KINDS: [(&str, &str); 12] = [
    ("Addable", "int uint float string"),
    ("Subtractable", "int uint float"),
    ("Divisible", "int uint float"),
    ("Numeric", "int uint float"),
    ("Comparable", "int uint float string time duration"),
    ("Equatable", "int uint float string time duration bool bytes array record dictionary"),
    ("Nullable", "int uint float string time duration bool"),
    ("Negatable", "int uint float duration"),
    ("Timeable", "time duration"),
    ("Stringable", "int uint float string time duration bool"),
    ("Basic", "int uint float string time duration bool bytes regexp"),
    ("Record", "record"),
];

impl Kinds {
    pub fn named(name: &str) -> Kinds {
        Kinds(KINDS.iter().position(|kind| kind.0 == name).map_or(0, |at| 1 << at))
    }

    pub fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    /// Each one's name, and the names of the types that have it.
    pub fn iter(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        (0..KINDS.len()).filter(move |at| self.0 >> at & 1 == 1).map(|at| KINDS[at])
    }
}

pub type Field = (Name, Type);

#[derive(Clone, Debug)]
pub enum Node {
    Variable {
        level: u32,
        kinds: Kinds,
    },
    Link(Type),
    Any,
    Basic(&'static str),
    Array(Type),
    Stream(Type),
    Dict(Type, Type),
    /// These fields and, if it is open, those of `rest`. A field hides later ones of its name.
    Record {
        fields: Rc<[Field]>,
        rest: Option<Type>,
    },
    Function {
        parameters: Rc<[Parameter]>,
        result: Type,
    },
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Empty for a pipe parameter that has no name.
    pub name: Name,
    pub mode: ParameterMode,
    pub ty: Type,
    /// Where the script declares it.
    pub definition: Option<usize>,
}

pub struct Types {
    nodes: Vec<Node>,
    pub level: u32,
    /// Types can double in size with each line. Once so many steps are used up, all of them agree.
    pub fuel: usize,
}

impl Types {
    pub fn new(fuel: usize) -> Types {
        let nodes = BASIC_NAMES.map(Node::Basic).into_iter().chain([Node::Any]).collect();
        Types { nodes, level: 0, fuel }
    }

    pub fn add(&mut self, node: Node) -> Type {
        self.nodes.push(node);
        Type(self.nodes.len() as u32 - 1)
    }

    pub fn set(&mut self, ty: Type, node: Node) {
        self.nodes[ty.0 as usize] = node;
    }

    pub fn fresh(&mut self) -> Type {
        self.add(Node::Variable { level: self.level, kinds: Kinds::default() })
    }

    pub fn record(&mut self, fields: impl Into<Rc<[Field]>>, rest: Option<Type>) -> Type {
        match (fields.into(), rest) {
            (fields, Some(rest)) if fields.is_empty() => rest,
            (fields, rest) => self.add(Node::Record { fields, rest }),
        }
    }

    /// Follows links.
    pub fn resolve(&self, mut ty: Type) -> Type {
        while let Node::Link(next) = self.nodes[ty.0 as usize] {
            ty = next;
        }
        ty
    }

    pub fn node(&self, ty: Type) -> &Node {
        &self.nodes[self.resolve(ty).0 as usize]
    }

    /// Takes fuel for some steps, if there is enough.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps);
        self.fuel > 0
    }

    /// All fields of a record, hidden ones too, and what stands for any others.
    pub fn fields(&self, record: Type) -> (Vec<Field>, Option<Type>) {
        let (mut all, mut rest) = (Vec::new(), Some(record));
        while let Some(Node::Record { fields, rest: next }) = rest.map(|rest| self.node(rest)) {
            all.extend_from_slice(fields);
            rest = *next;
        }
        (all, rest.map(|rest| self.resolve(rest)))
    }

    /// The types that `ty` is made of.
    pub fn parts(&self, ty: Type) -> Vec<Type> {
        match self.node(ty) {
            Node::Array(element) | Node::Stream(element) => vec![*element],
            Node::Dict(key, value) => vec![*key, *value],
            Node::Record { fields, rest } => fields.iter().map(|it| it.1).chain(*rest).collect(),
            Node::Function { parameters, result } => {
                parameters.iter().map(|it| it.ty).chain([*result]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A copy of `ty` with new variables in place of those deeper than `level`.
    pub fn instantiate(&mut self, ty: Type, level: u32) -> Type {
        match self.node(ty) {
            Node::Basic(_) | Node::Any => ty,
            _ => self.copy(ty, level, &mut HashMap::default()),
        }
    }

    fn copy(&mut self, ty: Type, above: u32, copies: &mut HashMap<Type, Type>) -> Type {
        let ty = self.resolve(ty);
        if let Some(copy) = copies.get(&ty) {
            return *copy;
        }
        if !self.spend(1) {
            return Type::ANY;
        }
        let (node, level) = (self.node(ty).clone(), self.level);
        let mut is_changed = false;
        let mut copy = |part: Type| {
            let copy = with_stack(|| self.copy(part, above, copies));
            is_changed |= copy != self.resolve(part);
            copy
        };
        let node = match node {
            Node::Variable { level: own, kinds } if own > above => {
                is_changed = true;
                Node::Variable { level, kinds }
            }
            Node::Array(element) => Node::Array(copy(element)),
            Node::Stream(element) => Node::Stream(copy(element)),
            Node::Dict(key, value) => Node::Dict(copy(key), copy(value)),
            Node::Record { fields, rest } => Node::Record {
                fields: fields.iter().map(|(name, ty)| (name.clone(), copy(*ty))).collect(),
                rest: rest.map(copy),
            },
            Node::Function { parameters, result } => Node::Function {
                parameters: (parameters.iter())
                    .map(|it| Parameter { ty: copy(it.ty), ..it.clone() })
                    .collect(),
                result: copy(result),
            },
            _ => return ty,
        };
        let copy = if is_changed { self.add(node) } else { ty };
        copies.insert(ty, copy);
        copy
    }

    /// The type that a signature spells, with new variables.
    pub fn declared(&mut self, scheme: &TypeScheme) -> Type {
        let mut variables = HashMap::default();
        for (variable, kinds) in &scheme.constraints {
            let kinds =
                kinds.iter().fold(Kinds::default(), |all, it| all.and(Kinds::named(&it.name)));
            variables
                .insert(&*variable.name, self.add(Node::Variable { level: self.level, kinds }));
        }
        self.spelled(&scheme.ty, &mut variables)
    }

    fn spelled<'a>(&mut self, ty: &'a TypeExpr, variables: &mut HashMap<&'a str, Type>) -> Type {
        let node = match ty {
            TypeExpr::Named(name) => return self.named(&name.name, variables),
            TypeExpr::Label(_) => return Type::STRING,
            TypeExpr::Vector(_) => return Type::ANY,
            TypeExpr::Array(element) => Node::Array(self.spelled(element, variables)),
            TypeExpr::Stream(element) => Node::Stream(self.spelled(element, variables)),
            TypeExpr::Dict(key, value) => {
                Node::Dict(self.spelled(key, variables), self.spelled(value, variables))
            }
            TypeExpr::Record { base, fields } => Node::Record {
                rest: base.as_ref().map(|base| self.named(&base.name, variables)),
                fields: (fields.iter())
                    .map(|(label, ty)| (label.name.clone(), self.spelled(ty, variables)))
                    .collect(),
            },
            TypeExpr::Function { parameters, result } => {
                let parameters = parameters.iter().map(|it| Parameter {
                    name: it.name.name.clone(),
                    mode: it.mode,
                    ty: self.spelled(&it.ty, variables),
                    definition: None,
                });
                let parameters = parameters.collect();
                Node::Function { parameters, result: self.spelled(result, variables) }
            }
        };
        self.add(node)
    }

    fn named<'a>(&mut self, name: &'a str, variables: &mut HashMap<&'a str, Type>) -> Type {
        match BASIC_NAMES.iter().position(|basic| *basic == name) {
            Some(at) => Type(at as u32),
            None if name == "dynamic" => Type::ANY,
            None => *variables.entry(name).or_insert_with(|| self.fresh()),
        }
    }
}
