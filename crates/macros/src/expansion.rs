//! Writes the impls for a codelet's declaration.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Lifetime, Type, ext::IdentExt, parse_quote, spanned::Spanned};

use crate::declaration::{Declaration, Field};

pub fn expand(declaration: &Declaration) -> TokenStream {
    let bind = bind_impl(declaration);
    let codelet = codelet_impl(declaration);
    quote! {
        const _: () = {
            use ::ipusim::__derive as sim;
            #bind
            #codelet
        };
    }
}

fn bind_impl(Declaration { input, lifetime, fields, .. }: &Declaration) -> TokenStream {
    let name = &input.ident;
    let tile: Lifetime = lifetime.cloned().unwrap_or_else(|| parse_quote!('tile));
    let mut generics = input.generics.clone();
    if lifetime.is_none() {
        generics.params.insert(0, parse_quote!(#tile));
    }
    let (parameters, _, bounds) = generics.split_for_impl();
    let (_, arguments, _) = input.generics.split_for_impl();

    // Spanned, so that a type which cannot be a field is reported where it stands.
    let described = fields.iter().map(|Field { name, ty, doc, align, interleaved }| {
        let name = name.unraw().to_string();
        quote_spanned!(ty.span()=> ::ipusim::__derive::field::<#ty>(#name, #doc, #align, #interleaved))
    });
    let taken = fields.iter().map(|Field { name, ty, .. }| {
        let take = quote_spanned!(ty.span()=> <#ty as ::ipusim::__derive::FieldType>::take);
        quote!(#name: #take(frame))
    });
    quote! {
        impl #parameters sim::Bind<#tile> for #name #arguments #bounds {
            fn fields() -> ::std::vec::Vec<sim::Field> {
                ::std::vec![#(#described),*]
            }

            #[inline]
            fn bind(frame: &mut sim::Frame<'_, #tile>) -> Self {
                Self { #(#taken),* }
            }
        }
    }
}

fn codelet_impl(declaration: &Declaration) -> TokenStream {
    let Declaration { input, lifetime, doc, kind, variants, apart, timed_by, .. } = declaration;
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let timed_by = timed_by.as_ref().map(|fields| quote!(.timed_by(::std::vec![#(#fields),*])));
    let variants = variants.iter().map(|types: &Vec<Type>| {
        let any_lifetime = lifetime.map(|_| quote!('_,));
        let instance = quote_spanned!(name.span()=> #name<#any_lifetime #(#types),*>);
        quote! {
            sim::Variant::new(
                ::std::vec![#(<#types as sim::Element>::DTYPE),*],
                <#instance as sim::Bind>::fields(),
                |frame: &mut sim::Frame<'_, '_>| sim::run::<#instance>(frame, sim::Kind::#kind),
            )#timed_by
        }
    });
    let apart = apart.iter().map(|(first, second)| quote!((#first, #second)));
    let name_text = name.to_string();
    quote! {
        impl #parameters sim::Codelet for #name #arguments #bounds {
            fn definition() -> sim::Definition {
                static DEFINITION: ::std::sync::LazyLock<sim::Definition> = ::std::sync::LazyLock::new(|| {
                    let variants = ::std::vec![#(#variants),*];
                    sim::Definition::new(#name_text, #doc, sim::Kind::#kind, variants, ::std::vec![#(#apart),*])
                });
                DEFINITION.clone()
            }
        }
    }
}
