//! Reads a codelet's struct and attributes, and explains mistakes in them.

use syn::{
    Attribute, Data, DataStruct, DeriveInput, Error, Expr, ExprLit, Fields, Ident, Lifetime, Lit, LitInt,
    Meta, Result, Token, Type, meta::ParseNestedMeta, parenthesized, parse::Parse, parse_quote,
    punctuated::Punctuated,
};

pub struct Declaration<'input> {
    pub input: &'input DeriveInput,
    pub lifetime: Option<&'input Lifetime>,
    pub doc: String,
    /// A variant of `Kind`.
    pub kind: Ident,
    /// The type arguments of each variant.
    pub variants: Vec<Vec<Type>>,
    pub fields: Vec<Field<'input>>,
    /// Pairs of field numbers.
    pub apart: Vec<(usize, usize)>,
    /// The numbers of the fields whose values decide its cost, if it says.
    pub timed_by: Option<Vec<usize>>,
}

pub struct Field<'input> {
    pub name: &'input Ident,
    pub ty: &'input Type,
    pub doc: String,
    pub align: usize,
    pub interleaved: bool,
}

impl<'input> Declaration<'input> {
    pub fn parse(input: &'input DeriveInput) -> Result<Self> {
        let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
            return Err(Error::new_spanned(&input.ident, "a codelet is a struct with named fields"));
        };
        if let Some(extra) = input.generics.lifetimes().nth(1) {
            return Err(Error::new_spanned(extra, "a codelet has one lifetime, which all its fields share"));
        }
        if let Some(constant) = input.generics.const_params().next() {
            return Err(Error::new_spanned(constant, "a codelet has no const parameters; use a state field"));
        }
        let mut declaration = Self {
            input,
            lifetime: input.generics.lifetimes().next().map(|parameter| &parameter.lifetime),
            doc: doc_comment(&input.attrs),
            kind: parse_quote!(Worker),
            variants: Vec::new(),
            fields: fields.named.iter().map(Field::parse).collect::<Result<_>>()?,
            apart: Vec::new(),
            timed_by: None,
        };
        for attribute in codelet_attributes(&input.attrs) {
            attribute.parse_nested_meta(|option| declaration.apply(&option))?;
        }
        if declaration.variants.is_empty() {
            if let Some(parameter) = input.generics.type_params().next() {
                let remedy = "list the types that this stands for, as in `#[codelet(types(f32, f16))]`";
                return Err(Error::new_spanned(&parameter.ident, remedy));
            }
            declaration.variants.push(Vec::new());
        }
        Ok(declaration)
    }

    fn apply(&mut self, option: &ParseNestedMeta) -> Result<()> {
        if option.path.is_ident("multi_worker") {
            self.kind = parse_quote!(MultiWorker);
        } else if option.path.is_ident("supervisor") {
            self.kind = parse_quote!(Supervisor);
        } else if option.path.is_ident("types") {
            let parameters = self.input.generics.type_params().count();
            for entry in arguments::<Type>(option)? {
                let variants = expand_types(&entry);
                if variants.iter().any(|types| types.len() != parameters) {
                    let rule = format!("each entry needs one type for each type parameter: {parameters}");
                    return Err(Error::new_spanned(entry, rule));
                }
                self.variants.extend(variants);
            }
        } else if option.path.is_ident("apart") {
            let names = arguments::<Ident>(option)?;
            let [first, second] = &names[..] else {
                return Err(option.error("`apart` takes two fields, as in `apart(a, b)`"));
            };
            self.apart.push((self.field_number(first)?, self.field_number(second)?));
        } else if option.path.is_ident("timed_by") {
            let names = arguments::<Ident>(option)?;
            self.timed_by = Some(names.iter().map(|name| self.field_number(name)).collect::<Result<_>>()?);
        } else {
            return Err(option.error(
                "expected `multi_worker`, `supervisor`, `types(..)`, `apart(a, b)` or `timed_by(..)`",
            ));
        }
        Ok(())
    }

    fn field_number(&self, name: &Ident) -> Result<usize> {
        let number = self.fields.iter().position(|field| field.name == name);
        number
            .ok_or_else(|| Error::new_spanned(name, format!("`{}` has no field `{name}`", self.input.ident)))
    }
}

impl<'input> Field<'input> {
    fn parse(field: &'input syn::Field) -> Result<Self> {
        let name = field.ident.as_ref().expect("the fields are named");
        let mut parsed =
            Self { name, ty: &field.ty, doc: doc_comment(&field.attrs), align: 1, interleaved: false };
        for attribute in codelet_attributes(&field.attrs) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("align") {
                    let bytes: LitInt = option.value()?.parse()?;
                    parsed.align = bytes.base10_parse()?;
                    if !parsed.align.is_power_of_two() || parsed.align > 64 {
                        return Err(Error::new_spanned(bytes, "an alignment is a power of two, up to 64"));
                    }
                } else if option.path.is_ident("interleaved") {
                    parsed.interleaved = true;
                } else {
                    return Err(option.error("expected `align = BYTES` or `interleaved`"));
                }
                Ok(())
            })?;
        }
        Ok(parsed)
    }
}

fn codelet_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("codelet"))
}

fn arguments<T: Parse>(option: &ParseNestedMeta) -> Result<Vec<T>> {
    let content;
    parenthesized!(content in option.input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}

/// The variants that one entry of `types(..)` stands for: a type, a group, or a tuple of those.
fn expand_types(entry: &Type) -> Vec<Vec<Type>> {
    let choices = match entry {
        Type::Tuple(tuple) => tuple.elems.iter().map(group_members).collect(),
        single => vec![group_members(single)],
    };
    choices.iter().fold(vec![Vec::new()], |prefixes, members| {
        let extend = |prefix: &Vec<Type>, member: &Type| prefix.iter().chain([member]).cloned().collect();
        prefixes.iter().flat_map(|prefix| members.iter().map(move |member| extend(prefix, member))).collect()
    })
}

fn group_members(ty: &Type) -> Vec<Type> {
    let floats = vec![parse_quote!(f32), parse_quote!(::ipusim::__derive::f16)];
    let integers =
        Vec::from(["i32", "u32", "i16", "u16", "i8", "u8"].map(|name| syn::parse_str(name).expect("a type")));
    let Type::Path(path) = ty else { return vec![ty.clone()] };
    match path.path.get_ident().map(Ident::to_string).as_deref() {
        Some("floats") => floats,
        Some("integers") => integers,
        Some("numbers") => [floats, integers].concat(),
        Some("all") => [floats, integers, vec![parse_quote!(::ipusim::__derive::Bool)]].concat(),
        _ => vec![ty.clone()],
    }
}

/// The first paragraph of a doc comment, on one line.
fn doc_comment(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        },
        _ => None,
    });
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_gets_its_remedy() {
        for (source, remedy) in [
            ("enum C { A }", "a struct with named fields"),
            ("struct C<'a, 'b> { x: &'a u8, y: &'b u8 }", "one lifetime"),
            ("struct C<const N: usize> {}", "use a state field"),
            ("struct C<T> { x: T }", "as in `#[codelet(types(f32, f16))]`"),
            ("#[codelet(types(f32))] struct C<T, U> { x: T, y: U }", "one type for each type parameter: 2"),
            ("#[codelet(multiworker)] struct C {}", "expected `multi_worker`"),
            ("#[codelet(apart(x))] struct C { x: u8 }", "`apart` takes two fields"),
            ("#[codelet(apart(x, z))] struct C { x: u8 }", "`C` has no field `z`"),
            ("struct C { #[codelet(align = 12)] x: u8 }", "a power of two"),
            ("struct C { #[codelet(aligned)] x: u8 }", "expected `align = BYTES`"),
        ] {
            let mistake = Declaration::parse(&syn::parse_str(source).unwrap()).err().unwrap().to_string();
            assert!(mistake.contains(remedy), "`{source}` gave: {mistake}");
        }
    }

    #[test]
    fn groups_and_tuples_multiply_out() {
        assert_eq!(expand_types(&parse_quote!((floats, all))).len(), 2 * 9);
    }
}
