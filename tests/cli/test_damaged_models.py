"""Cut-off, damaged, foreign and hostile model files get one clear error, and nothing else happens."""

import json
import os
import pickle
import random
import struct
import zipfile

import numpy as np
import pytest
from exchange import (
    FILES,
    FRAMES,
    description,
    imported,
    members_of,
    with_changed_checkpoint,
    with_replaced,
    write_zip,
)
from program import refusal, run
from safetensors.numpy import load_file, save_file

CHECKPOINT, PACKAGE = FILES / "nequip_full.ckpt", FILES / "nequip_full.nequip.zip"
ALLEGRO = FILES / "allegro_bessel.nequip.zip"
FUNC = "model.sole_model.model.func."
LINEAR = "layer0_convnet.conv.linear_1.weight"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(path):
    before = set(os.listdir())
    message = refusal("import", path, "-o", "model.safetensors")
    assert set(os.listdir()) == before
    assert f"{path}: " in message
    return message


def of_pickle(content):
    return write_zip("made.ckpt", {"archive/data.pkl": content})


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_pickle_that_names_os_system(protocol):
    class Command:
        def __reduce__(self):
            return os.system, ("touch ran",)

    hostile = of_pickle(pickle.dumps(Command(), protocol))
    assert "names posix.system" in refused(hostile)
    assert "names posix.system" in refusal("predict", hostile, FRAMES, "-o", "out.xyz")
    assert os.listdir() == [hostile]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"cos\nsystem\n.", "names os.system"),
        (b"\x80\x02cbuiltins\neval\n.", "names builtins.eval"),
        (b"\x80\x02cos\n\x1b[2J\n.", "names os.?[2J"),
        (b"\x80\x02X\xff\xff\xff\xffab", "cut off"),
        (b"\x80\x02Nr\xff\xff\xff\xff.", "memo has a gap"),
        (b"\x80\x02j\xff\xff\xff\x7f.", "never stored"),
        (b"\x80\x02R.", "lacks its operands"),
        (b"\x80\x02\x82\x01.", "opcode 0x82"),
        (b"(" * 2_000_001, "limit of 2000000 opcodes"),
        (pickle.dumps(dict.fromkeys(range(16385)), 2), "limit of 16384 entries"),
        (b"N" + b"\x85" * 1_000_000 + b".", "no checkpoint of nequip-train"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_pickle(content, message):
    assert message in refused(of_pickle(content))


def test_config_that_contains_itself_or_doubles_at_each_level():
    def checkpoint(model):
        settings = {"model": model, "info_dict": {"versions": {"nequip": "0.19.0"}}}
        return of_pickle(pickle.dumps({"hyper_parameters": settings, "state_dict": {}}, 2))

    endless, doubling = {}, [0]
    endless["model"] = endless
    for _ in range(50):
        doubling = [doubling, doubling]
    assert "nested more than 64" in refused(checkpoint(endless))
    assert "more than 250000 values" in refused(checkpoint(doubling))


def test_zip_bombs(tmp_path):
    bomb = write_zip(tmp_path / "bomb.ckpt", {"archive/data/0": bytes(100 << 20)}, zipfile.ZIP_DEFLATED)
    assert "unpacks to more than the limit" in refused(bomb)
    understated = bomb.read_bytes().replace(struct.pack("<I", 100 << 20), struct.pack("<I", 100))
    bomb.write_bytes(understated)
    assert "cut off or damaged" in refused(bomb)
    write_zip(bomb, {f"archive/{index}": b"" for index in range(65537)})
    assert "limit of 65536 members" in refused(bomb)


@pytest.mark.parametrize("source", [CHECKPOINT, PACKAGE])
def test_cut_off(source, tmp_path):
    content = source.read_bytes()
    for size in (4, 100, len(content) // 2, len(content) - 30):
        (tmp_path / "cut").write_bytes(content[:size])
        assert "cut off or damaged" in refused("cut")


@pytest.mark.parametrize("source", [CHECKPOINT, PACKAGE])
def test_flipped_bit_is_refused_or_changes_nothing(source, tmp_path):
    """Padding and dates carry no checksum."""
    model = imported(source, tmp_path / "whole.safetensors").read_bytes()
    generator, refusals = random.Random(1), 0
    for trial in range(40):
        content = bytearray(source.read_bytes())
        content[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
        (tmp_path / "flipped").write_bytes(content)
        out = tmp_path / f"{trial}.safetensors"
        status = run("import", "flipped", "-o", out, status=None).returncode
        assert (status, out.exists() and out.read_bytes()) in [(0, model), (2, False)]
        refusals += status == 2
    assert refusals > 20


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"QK\x00K\x03K\x04\x86", b"QK\x01K\x03K\x04\x86"),
        (b"QK\x00K\x03K\x04\x86", b"QJ\xff\xff\xff\xffK\x03K\x04\x86"),
        (b"QK\x00K\x03K\x04\x86", b"QK\x00" + b"\x8a\x05\x00\x00\x00\x00\x01" * 2 + b"\x86"),
        (b"K\x04K\x01\x86", b"K\x05K\x01\x86"),
    ],
    ids=["offset", "negative offset", "shape that overflows", "stride"],
)
def test_tensor_past_the_end_of_its_storage(old, new):
    message = refused(with_replaced(CHECKPOINT, "made.ckpt", "data.pkl", old, new))
    assert "embed_module.weight: it reaches past the end of its storage" in message


def test_storage_that_is_missing():
    members = members_of(CHECKPOINT)
    del members["archive/data/2"]
    assert "data/2, is not in the archive" in refused(write_zip("made.ckpt", members))


def set_tensor(name, make):
    return lambda c: c["state_dict"].update(
        {name: make(c["state_dict"].get(name, c["state_dict"][FUNC + LINEAR]))}
    )


def set_key(*path, value):
    def change(checkpoint):
        settings = checkpoint["hyper_parameters"]
        for key in path[:-1]:
            settings = settings[key]
        settings[path[-1]] = value

    return change


W3J = "layer1_convnet.conv.tp_scatter.tp._compiled_main_left_right._w3j_1_1_1"
CHANGES = {
    "nequip '0.20.0'": set_key("info_dict", "versions", "nequip", value="0.20.0"),
    "nequip '0.6.2'": set_key("info_dict", "versions", "nequip", value="0.6.2"),
    "nequip '1.19.0'": set_key("info_dict", "versions", "nequip", value="1.19.0"),
    "which release of nequip": set_key("info_dict", "versions", value={}),
    "ScheduleFreeLightningModule": set_key(
        "info_dict", "training_module", "_target_", value="nequip.train.ScheduleFreeLightningModule"
    ),
    "unknown class 'mine.Model'": set_key("model", "_target_", value="mine.Model"),
    "convnet_resnet": set_key("model", "convnet_resnet", value=True),
    "has shape [3, 4], and the model needs [3, 4096]": set_key("model", "num_features", value=4096),
    "_rmax_recip differs": set_key("model", "per_edge_type_cutoff", "Al", value=3.5),
    "tensor model.func.pair_potential.atomic_numbers": set_key("model", "pair_potential", value=None),
    "tensor model.func.extra.gain": set_tensor(FUNC + "extra.gain", lambda t: t),
    "model.teacher.weight": set_tensor("model.teacher.weight", lambda t: t),
    "swa.weight": set_tensor("swa.weight", lambda t: t),
    "ema.ema_weight_20 is the average of no": set_tensor("ema.ema_weight_20", lambda t: t),
    f"average of model.func.{LINEAR}": set_tensor("ema.ema_weight_2", lambda t: t[1:]),
    f"{LINEAR} holds a value that is not finite": set_tensor("ema.ema_weight_2", lambda t: t / 0),
    "HalfStorage": set_tensor(FUNC + LINEAR, lambda t: t.half()),
    f"{W3J} differs": set_tensor(FUNC + W3J, lambda t: -t),
    "past the end of its storage": set_tensor(FUNC + LINEAR, lambda t: t[:1].expand(10**9)),
    "which of its weights": lambda c: c["state_dict"]["ema._extra_state"].clear(),
}


@pytest.mark.parametrize("message", CHANGES)
def test_checkpoint_that_we_do_not_know(message):
    assert message in refused(with_changed_checkpoint(CHECKPOINT, "made.ckpt", CHANGES[message]))


def test_checkpoints_that_are_each_others_parent():
    for name, parent in (("a.ckpt", "b.ckpt"), ("b.ckpt", "a.ckpt")):
        change = set_key("model", "checkpoint_path", value=parent)
        with_changed_checkpoint(FILES / "tuned_from_checkpoint.ckpt", name, change)
    assert "limit of 16 checkpoints" in refused("a.ckpt")


def test_parent_that_is_a_pipe():
    os.mkfifo("pipe")
    change = set_key("model", "checkpoint_path", value="pipe")
    assert "no regular file" in refused(
        with_changed_checkpoint(FILES / "tuned_from_checkpoint.ckpt", "a.ckpt", change)
    )


@pytest.mark.parametrize(
    ("source", "member", "old", "new", "message"),
    [
        (PACKAGE, "metadata.txt", b"nequip: 0.19.0", b"nequip: 0.6.2", "nequip '0.6.2'"),
        (ALLEGRO, "metadata.txt", b"allegro: 0.8.3", b"allegro: 0.9.0", "allegro '0.9.0'"),
        (
            PACKAGE,
            "metadata.txt",
            b"package_version_id: 2",
            b"package_version_id: 3",
            "package_version_id is '3'",
        ),
        (
            PACKAGE,
            "model.pkl",
            b"\nZBL\n",
            b"\nLennardJones\n",
            "pair_potential is a 'nequip.nn.pair_potential.Len",
        ),
        (PACKAGE, "model.pkl", b"\nSiLU\n", b"\nGELU\n", "activation.GELU"),
        (PACKAGE, "model.pkl", b"\nSiLU\n", b"\nTanh\n", "edge_mlp differs in its nonlinearity"),
        (PACKAGE, "model.pkl", b"\nsilu\n", b"\nrelu\n", "layer0_convnet differs in its nonlinearity"),
        (PACKAGE, "model.pkl", b"cnequip.nn.misc\n", b"cmine.misc\n", "names mine.misc.ApplyFactor"),
        (PACKAGE, "model.pkl", b"component", b"integral_", "`normalization` other than the default"),
        (PACKAGE, "model.pkl", b"spharm", b"zpharm", "'zpharm' where spharm is expected"),
        (PACKAGE, "model.pkl", b"sole_model", b"some_model", "one model, called sole_model"),
        (PACKAGE, "model.pkl", b"output_mask", b"output_gain", "output_gain"),
        (PACKAGE, "model.pkl", b"4.0 4.0 4.0 3.6", b"4.0 4.0 4.0 3.5", "_rmax_recip differs"),
        (PACKAGE, "byteorder", b"little", b"big", "byte order"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_package_that_we_do_not_know(source, member, old, new, message):
    assert message in refused(with_replaced(source, "made.nequip.zip", member, old, new))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            ["m/data.pkl", "m/constants.pkl", "m/extra/r_max"],
            "compiled TorchScript model: give the checkpoint",
        ),
        (["m/data/aotinductor/model/x.so"], "compiled AOTInductor model: give the checkpoint"),
        (["m/data.pkl", "m/constants.pkl", "m/extra/nequip_version"], "deployed model of nequip 0.6"),
        (["energy.npy"], "neither a checkpoint's data.pkl nor a package's"),
    ],
)
def test_other_archives(members, message):
    assert message in refused(write_zip("other.pth", dict.fromkeys(members, b"")))


def test_files_that_are_no_archive(tmp_path):
    (tmp_path / "page.ckpt").write_text("<html>Sign in</html>")
    assert "no zip archive" in refused("page.ckpt")
    assert "no zip archive" in refusal("test", "page.ckpt", FRAMES)
    assert "No such file" in refused("absent.ckpt")
    assert "needs no import" in refused(imported(CHECKPOINT, "ours.safetensors"))


def test_small_model_file_that_claims_a_huge_model():
    model = imported(FILES / "nequip_plain.ckpt", "small.safetensors")
    huge = description(model) | {"num_layers": 64, "l_max": 4, "parity": True, "num_features": [4096] * 5}
    metadata = {"format": "lockstep-model", "format_version": "1", "model": json.dumps(huge)}
    save_file(
        {name: np.array(tensor) for name, tensor in load_file(model).items()}, "huge.safetensors", metadata
    )
    assert "and the model needs [" in refusal("export", "huge.safetensors", "-o", "out.ckpt")
