import subprocess


def test_build_graph():
    result = subprocess.run(["build_graph"], capture_output=True, text=True, check=True)
    assert "convolution0_weight (16, 3, 3, 3)" in result.stdout
    assert "fullyconnected0_weight (10, 3600)" in result.stdout


def test_serve(int8, tmp_path):
    result = subprocess.run(
        ["serve", int8, int8], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    answers = [line.split()[3:] for line in result.stdout.splitlines()]
    assert [len(row) for row in answers] == [8] * 4
    assert {answer for row in answers for answer in row} <= {"0", "1", "2"}


def test_imagenet_quantization_takes_a_checkpoint_and_photos(octavo, net, photos, tmp_path):
    command = ["imagenet_quantization", net, "--dataset", *photos.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[1].split() == ["0.png", "blue", "blue"]
    assert octavo.json("inspect int8-symbol.json")["quantized"]


def test_the_chain_built_by_hand_is_close_to_float():
    result = subprocess.run(["quantized_chain"], capture_output=True, text=True, check=True)
    assert "quantized_batch_norm" in result.stdout and "Within 35 dB" in result.stdout


def test_the_users_pass_passes_its_tests():
    assert b"PASSED  ] 3 tests" in subprocess.check_output(["merge_linear_test"])
