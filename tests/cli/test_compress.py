from tests.media.clips import make_clip


def test_the_summary_gives_sizes_settings_and_the_comparison(salstream_cli, sample_clip):
    arguments = "-o", "[b]small.mp4", "--end", 0.2, "--crf", 30, "--strength", 1.5, "--compare"
    code, out, err = salstream_cli("compress", sample_clip, *arguments)
    assert (code, out) == (0, "")
    assert "Wrote [b]small.mp4" in err and "Wrote [b]small.compare.png" in err
    assert "smaller (roi, h264, CRF 30)" in err and "smaller than the plain encode" in err
    assert all(head in err for head in ("PSNR inside", "PSNR outside", "VMAF"))


def test_a_larger_file_is_said_even_when_quiet(salstream_cli, sample_still):
    code, _, err = salstream_cli("compress", sample_still, "-o", "a.jpg", "--quality", 100, "-q")
    assert code == 0 and err.startswith("Note: the output is") and err.count("\n") == 1


def test_refusals_are_one_line_with_their_exit_code(salstream_cli, tmp_path):
    path = make_clip(tmp_path / "tiny.ivf", 1, codec="libvpx-vp9")
    for arguments, expected in [((), 1), (("--method", "roi", "--codec", "av1"), 2)]:
        code, _, err = salstream_cli("compress", path, "-q", *arguments)
        assert code == expected and err.startswith("Error:") and err.count("\n") == 1
