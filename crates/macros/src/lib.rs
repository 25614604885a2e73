//! `#[derive(Codelet)]`. Use it through the `ipusim` crate, where the `Codelet` trait documents it.

mod declaration;
mod expansion;

use proc_macro::TokenStream;

/// Describes a struct's fields to the graph compiler, and binds them to tile memory for each vertex.
#[proc_macro_derive(Codelet, attributes(codelet))]
pub fn derive_codelet(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    match declaration::Declaration::parse(&input) {
        Ok(declaration) => expansion::expand(&declaration).into(),
        Err(mistake) => mistake.to_compile_error().into(),
    }
}
