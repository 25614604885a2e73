//! Models' files: unsupported, damaged, and with external data.

use std::fs;

use rten_onnx::onnx::{DataLocation, DataType, StringStringEntryProto};

use super::*;

fn affine() -> Builder {
    let builder = Builder::default().input("x", DataType::FLOAT, &[2]).constant("w", &floats(&[2], [3, 4]));
    builder.nodes(&["t = Mul x w", "y = Softmax t axis=-1"]).output("t").output("y")
}

#[test]
fn one_error_lists_all_that_is_unsupported() {
    let nodes =
        ["a = Conv x", "b = Conv a", "c = com.example.Add b b", "d = Relu c alpha=0.1", "e = Neg d __ipu=1"];
    let error = open(&affine().nodes(&nodes), OPSET).unwrap_err();
    assert_eq!(error.code(), Code::Unsupported);
    let (_file, message) = error.message().split_once(": ").unwrap();
    insta::assert_snapshot!(format!("{message}\n{}", error.notes().join("\n")));
}

#[test]
fn a_file_that_is_cut_short_is_refused_and_no_changed_bit_panics() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    affine().save(&path, OPSET);
    let whole = fs::read(&path).unwrap();
    for len in 0..whole.len() {
        fs::write(&path, &whole[..len]).unwrap();
        assert_eq!(Model::open(&path).unwrap_err().code(), Code::BadFile, "{len} bytes");
    }
    let refused = (0..whole.len() * 8).filter(|bit| {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        fs::write(&path, bytes).unwrap();
        Model::open(&path).and_then(|model| model.load(&mut small_graph(), &LoadOptions::default())).is_err()
    });
    assert!(refused.count() > whole.len());
    assert_eq!(Model::open(folder.path()).unwrap_err().code(), Code::BadFile);
}

#[test]
fn a_tensor_must_have_as_many_values_as_its_shape() {
    for stored in [DataType::FLOAT, DataType::INT64, DataType::INT8] {
        let builder = affine().constant("short", &Data { stored, ..floats(&[1 << 30], [1, 2]) });
        let error = open(&builder, OPSET).unwrap_err();
        assert!(error.code() == Code::BadFile && error.message().contains("`short`"), "{error}");
    }
}

#[test]
fn external_data_comes_from_the_models_folder_only() {
    let outer = tempfile::tempdir().unwrap();
    let (folder, stray) = (outer.path().join("model"), outer.path().join("stray.bin"));
    fs::create_dir_all(folder.join("data")).unwrap();
    let bytes = [9.0_f32, 5.0, 6.0].map(f32::to_le_bytes).concat();
    fs::write(folder.join("data/w.bin"), &bytes).unwrap();
    fs::write(&stray, &bytes).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&stray, folder.join("link.bin")).unwrap();

    let open_with = |location: &str, offset: &str| {
        let mut builder = affine();
        let entry = |key: &str, value: &str| StringStringEntryProto {
            key: Some(key.into()),
            value: Some(value.into()),
        };
        let weights = &mut builder.0.initializer[0];
        (weights.raw_data, weights.data_location) = (None, Some(DataLocation::EXTERNAL));
        weights.external_data = vec![entry("location", location), entry("offset", offset)];
        builder.save(&folder.join("model.onnx"), OPSET);
        Model::open(folder.join("model.onnx"))
    };
    let (outputs, _) = run(&open_with("data/w.bin", "4").unwrap(), &[floats(&[2], [1, 2])]).unwrap();
    assert_close(&outputs[0], &floats(&[2], [5, 12]), "external");

    let outside = ["../stray.bin", stray.to_str().unwrap(), "link.bin", "missing.bin", "data"]
        .map(|location| (location, "0"));
    for (location, offset) in outside.into_iter().chain([("data/w.bin", "8"), ("data/w.bin", "-4")]) {
        assert_eq!(open_with(location, offset).unwrap_err().code(), Code::BadFile, "{location} at {offset}");
    }
}
