"""Run `webcam` and `doctor` against real V4L2 devices, in a Linux guest under QEMU.

    apt install qemu-system-x86 busybox-static
    apt download linux-image-VERSION-amd64 && dpkg -x linux-image-*.deb kernel
    python tools/vivid.py kernel [--loopback v4l2loopback.ko]

The camera is the kernel's `vivid` test driver. With a v4l2loopback module built for that kernel,
the virtual camera and an MJPG camera are checked too. The guest has no network, and sees Python
and this checkout read-only. It is emulated in software, so this tests behaviour and not speed.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = "all checks passed"


def in_load_order(module: Path, known: dict[str, Path]) -> list[Path]:
    depends = re.search(rb"\0depends=([^\0]*)", module.read_bytes())
    names = filter(None, depends[1].decode().split(",")) if depends else ()
    return [each for name in names for each in in_load_order(known[name], known)] + [module]


def initramfs(folder: Path, modules: list[Path], shares: list[Path], cache: Path) -> Path:
    tree = folder / "tree"
    tree.mkdir()
    for file in (Path(shutil.which("busybox") or "busybox"), *modules):
        shutil.copy(file, tree)
    options = {
        "vivid": "n_devs=1 node_types=0x1",
        "v4l2loopback": "video_nr=8,9 exclusive_caps=1,1",
    }
    lines = ["mkdir -p /proc /sys /dev /tmp", "ln -s usr/lib usr/lib64 /"]
    lines += [f"mount -t {kind} none {place}" for kind, place in
              (("proc", "/proc"), ("sysfs", "/sys"), ("devtmpfs", "/dev"))]  # fmt: skip
    lines += [f"insmod /{each.name} {options.get(each.stem, '')}" for each in modules]
    for index, place in enumerate(shlex.quote(str(each)) for each in shares):
        how = "trans=virtio,version=9p2000.L,msize=512000,cache=loose"
        lines += [f"mkdir -p {place}", f"mount -t 9p -o {how} share{index} {place}"]
    variables = [f"PYTHONPATH={ROOT}", f"NUMBA_CACHE_DIR={cache}", "NUMBA_CPU_NAME=generic"]
    variables += ["COLUMNS=100", "TTY_COMPATIBLE=0"]  # plain lines, for the checks to read
    guest = shlex.join([*variables, sys.executable, "-u", "-m", "tools.vivid_guest"])
    lines += [f"env {guest}", "poweroff -f"]
    (tree / "init").write_text("\n".join(["#!/busybox sh", *(f"/busybox {x}" for x in lines)]))
    (tree / "init").chmod(0o755)
    names = "\n".join(each.name for each in tree.iterdir()).encode()
    pack = ["busybox", "cpio", "-o", "-H", "newc", "-F", folder / "initramfs"]
    subprocess.run(pack, input=names, cwd=tree, check=True, capture_output=True)
    return folder / "initramfs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kernel", type=Path, help="an unpacked kernel, with boot/ and its modules")
    parser.add_argument("--loopback", type=Path, help="v4l2loopback.ko, built for that kernel")
    parser.add_argument("--cache", type=Path, help="keep the compiled kernels here between runs")
    arguments = parser.parse_args()
    known = {each.stem: each for each in arguments.kernel.rglob("*.ko")}
    wanted = [known[name] for name in ("virtio_pci", "9pnet_virtio", "9p", "vivid")]
    wanted += filter(None, [arguments.loopback])
    modules = list(dict.fromkeys(each for top in wanted for each in in_load_order(top, known)))

    with tempfile.TemporaryDirectory() as temporary:
        cache = (arguments.cache or Path(temporary, "kernels")).resolve()
        # Compiling under emulation would take minutes, so it is done here, for any x86-64.
        portable = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_CPU_NAME": "generic"}
        warm_up = "import salstream as s; from salstream.effects.paint import warm_up_paint as w; "
        warm_up += "s.Detector().warm_up(); s.Detector(seeds='boundary').warm_up(); w()"
        subprocess.run([sys.executable, "-c", warm_up], cwd=ROOT, env=portable, check=True)
        shares = sorted({Path("/usr"), Path(sys.base_prefix), Path(sys.prefix), ROOT, cache})
        command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2G"]
        command += ["-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"]
        command += ["-kernel", str(max(arguments.kernel.glob("boot/vmlinuz*")))]
        command += ["-initrd", str(initramfs(Path(temporary), modules, shares, cache))]
        command += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
        for index, place in enumerate(shares):
            # numba reads its cache only from a folder that it can write to.
            access = "" if place == cache else ",readonly=on"
            share = f"local,path={place},mount_tag=share{index},security_model=none{access}"
            command += ["-virtfs", share]
        passed = False
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as guest:
            for line in guest.stdout or ():
                print(line.decode(errors="replace").rstrip(), flush=True)
                passed |= line.strip() == PASSED.encode()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
