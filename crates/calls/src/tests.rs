//! Properties of the whole table, through a front end that is no language.

use std::collections::HashSet;

use ipusim::{
    Location, Result, Scalar, Target, Tensor,
    ops::{EmbeddingOptions, IndexOptions, MatMulOptions, SparseOptions},
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::*;

/// Its one function returns its first argument, if it has any.
struct Bare;

impl FrontEnd for Bare {
    fn location(&self) -> Location {
        Location::new("bare", 1, 0)
    }

    fn call(&self, _: &Foreign, arguments: &[Tensor], _: &Type) -> Result<Value> {
        Ok(arguments.first().cloned().map_or(Value::None, Value::Tensor))
    }
}

fn calls() -> impl Iterator<Item = &'static Call> {
    sections().iter().flat_map(|section| &section.calls)
}

fn builder() -> Builder {
    Builder::new(Settings::new(Target::mk2().with_tiles(4), ipusim::library())).unwrap()
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::List(items.into_iter().map(Into::into).collect())
}

fn admits(ty: &Type, value: &Value) -> bool {
    match (ty, value) {
        (Type::Any, _)
        | (Type::None, Value::None)
        | (Type::Bool, Value::Number(Scalar::Bool(_)))
        | (Type::Int, Value::Number(Scalar::Int(_)))
        | (Type::Number | Type::Values, Value::Number(_))
        | (Type::Values, Value::List(_))
        | (Type::Dict, Value::Dict(_))
        | (Type::Text, Value::Text(_)) => true,
        (Type::DType, Value::Text(name)) => name.parse::<ipusim::DType>().is_ok(),
        (Type::Choice(names), Value::Text(name)) => names.contains(&name.as_str()),
        (Type::Class(class), Value::Tensor(_) | Value::Object(_)) => *class == value.type_name(),
        (Type::Function, Value::Foreign(foreign)) => foreign.kind == ForeignKind::Function,
        (Type::List(ty), Value::List(items)) => items.iter().all(|item| admits(ty, item)),
        (Type::Tuple(types), Value::Tuple(items)) => {
            types.len() == items.len() && types.iter().zip(items).all(|(ty, item)| admits(ty, item))
        }
        (Type::Either(types), _) => types.iter().any(|ty| admits(ty, value)),
        _ => false,
    }
}

#[test]
fn every_signature_is_one_that_python_could_have() {
    let mut names = HashSet::new();
    for call in calls() {
        assert!(names.insert((call.class(), call.name)), "there are two of {call}");
        assert_eq!(call.class().is_some(), call.form != Form::Function, "{call}");
        assert!(call.form != Form::Attribute || call.parameters.len() == 1, "{call}");
        assert!(call.help.ends_with('.'), "{call}");
        assert!(call.parameters.is_sorted_by_key(|it| it.passing), "{call}");
        let by_position = call.parameters.iter().filter(|it| it.passing < Passing::Rest);
        assert!(by_position.is_sorted_by_key(|it| it.default.is_some()), "{call}");
        for Parameter { ty, default, .. } in &call.parameters {
            assert!(default.iter().all(|default| admits(ty, default)), "{call}");
        }
    }
}

#[test]
fn defaults_are_those_of_the_rust_options() {
    let families = [
        ("matmul", format!("{:?}", MatMulOptions::default()), 4),
        ("take", format!("{:?}", IndexOptions::default()), 4),
        ("plan_embedding", format!("{:?}", EmbeddingOptions::default()), 5),
        ("sparse_input", format!("{:?}", SparseOptions::default()), 7),
    ];
    for (call, options, shared) in families {
        let options = options.to_lowercase().replace("some(", "");
        let parameters = function(call).unwrap().parameters.iter();
        let fields: Vec<_> = parameters.filter(|it| options.contains(&format!(" {}: ", it.name))).collect();
        assert!(fields.len() >= shared, "{options}");
        for Parameter { name, default, .. } in fields {
            let field = format!(" {name}: {}", default.as_ref().unwrap()).to_lowercase().replace('"', "");
            assert!(options.contains(&field), "`{call}` has{field}, but Rust has {options}");
        }
    }
}

/// A line is a call and its parameters. Those with `?` may be left out, and those after `*` are given by name.
#[test]
fn released_calls_keep_their_parameters() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/released/calls.txt");
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        let call = name.split_once('.').map_or_else(|| function(name), |(class, name)| member(class, name));
        let call = call.unwrap_or_else(|| panic!("`{name}` is gone"));
        let now = &call.parameters[usize::from(call.class().is_some())..];

        for (position, word) in words.by_ref().take_while(|&word| word != "*").enumerate() {
            let parameter = &now[position];
            assert!(
                parameter.name == word.trim_end_matches('?') && parameter.passing < Passing::Rest,
                "{line}"
            );
        }
        for word in words {
            assert!(now.iter().any(|it| it.keyword() == Some(word.trim_end_matches('?'))), "{line}");
        }
        for required in now.iter().filter(|it| it.default.is_none() && it.keyword().is_some()) {
            assert!(
                line.split(' ').any(|word| word == required.name),
                "{line} now needs `{}`",
                required.name
            );
        }
    }
}

/// Values of every type, made on `builder`.
fn samples(builder: &Builder) -> Vec<Value> {
    let make =
        |name, arguments| function(name).unwrap().invoke(builder, &Bare, arguments, Vec::new()).unwrap();
    let foreign = |kind| Value::Foreign(Foreign { handle: 0, kind, type_name: "foreign".into() });
    let floats = make("constant", vec![list([list([1.0, 2.0]), list([3.0, 4.0])])]);
    let pattern = make("random_sparse", vec![list([2, 2]), 0.5.into()]);
    let sparse_input = function("sparse_input").unwrap();
    let arguments = vec!["r".into(), "float32".into(), 2.into()];
    let mut samples = vec![
        sparse_input.invoke(builder, &Bare, arguments, vec![("default".into(), pattern.clone())]).unwrap(),
        make("constant", vec![1.into()]),
        make("constant", vec![list([0, 1])]),
        make("constant", vec![true.into()]),
        make("constant", vec![list::<i32>([])]),
        make("input", vec!["x".into(), "float32".into(), list([2, 2])]),
        make("compute_set", vec!["set".into()]),
        make("function", vec![foreign(ForeignKind::Function)]),
        make("plan_embedding", vec!["float32".into(), list([2, 2]), 2.into()]),
        make("random", Vec::new()),
        make("remote_buffer", vec!["rows".into(), "float32".into(), 2.into(), list([2, 2])]),
        list([floats.clone(), floats.clone()]),
        list([list([floats.clone(), floats.clone(), floats.clone()])]),
        list([foreign(ForeignKind::Function), Value::None]),
        list([foreign(ForeignKind::Function)]),
        list([floats.clone()]),
        list::<i32>([]),
        list([2, 2]),
        list([0, -1]),
        Value::Dict(vec![("x".to_owned(), floats.clone())]),
        floats,
        pattern,
        Value::None,
        true.into(),
    ];
    samples.extend([0, 1, 2, -1, i64::MAX, i64::MIN].map(Value::from));
    samples.extend([0.5, f64::NAN].map(Value::from));
    samples.extend(["", "x", "float32", "int32", "Fill"].map(Value::from));
    for parameter in calls().flat_map(|call| &call.parameters) {
        if let Type::Choice(names) = &parameter.ty {
            samples.extend(names.first().copied().map(Value::from));
        }
    }
    samples.extend([ForeignKind::Function, ForeignKind::LargeInteger, ForeignKind::Other].map(foreign));
    samples
}

#[test]
fn any_arguments_give_an_error_or_a_result_of_the_stated_type() {
    let config =
        Config { cases: 30, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    // Most arguments are of the right type, or few calls would get past the first.
    let choices = prop::collection::vec((prop::bool::weighted(0.95), any::<prop::sample::Index>()), 16);
    let outcome = TestRunner::new(config).run(&choices, |choices| {
        // That one would start a compiler.
        for call in calls().filter(|call| call.name != "add_codelets") {
            let builder = builder();
            let samples = samples(&builder);
            let by_position = call.parameters.iter().filter(|it| it.passing <= Passing::Rest);
            let arguments = by_position.zip(&choices).map(|(parameter, (is_typed, index))| {
                let pool: Vec<_> =
                    samples.iter().filter(|it| !is_typed || admits(&parameter.ty, it)).collect();
                (*index.get(&pool)).clone()
            });
            if let Ok(result) = call.invoke(&builder, &Bare, arguments.collect(), Vec::new()) {
                prop_assert!(admits(&call.result, &result), "{} gave {}", call, result);
            }
        }
        Ok(())
    });
    outcome.unwrap();
}
