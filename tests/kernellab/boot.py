# SPDX-License-Identifier: GPL-2.0
"""Boots Debian's kernel under QEMU, and has it record the workload."""
import re
import shutil
import subprocess
from pathlib import Path

from .cache import HERE, built, kernel_files, run, unpacked, vmlinuz

TOOLS = {"qemu-system-aarch64": "qemu-system-arm", "cpio": "cpio",
         "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross"}
NS_PER_INSTRUCTION = 1
LIBRARIES = "lib/aarch64-linux-gnu"
MODULES = ("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "virtio_blk")  # in the order of loading; some kernels have most built in
DISK_BYTES = 1 << 29


def install(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def install_with_libraries(source: Path, target: Path, userland: Path, root: Path) -> None:
    install(source, target)
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", source)):
        if not (root / LIBRARIES / name).exists():
            found = next(userland.glob(f"**/{LIBRARIES}/{name}"))
            install_with_libraries(found, root / LIBRARIES / name, userland, root)


def make_root(root: Path, kernel: Path) -> None:
    userland = unpacked("userland", "linux-perf", "busybox-static", dependencies=True)
    workload = built("guest/workload.c", "aarch64-linux-gnu-gcc", "-g")
    for source in next(userland.glob("**/bin/busybox")), userland / "usr/bin/perf":
        install_with_libraries(source, root / "bin" / source.name, userland, root)
    install_with_libraries(workload, root / "bin/workload", userland, root)
    (root / LIBRARIES / "ld-linux-aarch64.so.1").rename(root / "lib/ld-linux-aarch64.so.1")
    modules = [module for name in MODULES for module in kernel.glob(f"**/{name}.ko*")]
    paths = ["lib/" + str(module).rpartition("/lib/")[2] for module in modules]
    for module, path in zip(modules, paths):
        install(module, root / path)
    (root / "modules").write_text("".join(f"/{path}\n" for path in paths))
    install(HERE / "guest/init", root / "init")
    for name in "proc", "sys", "dev", "tmp":
        (root / name).mkdir(exist_ok=True)


def boot(out: Path, release: str, cpu: str, workload: str) -> None:
    """Fills out/root with the guest's files, and out/raw with its recording and QEMU's logs."""
    if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
        raise SystemExit("kernellab needs: apt-get install " + " ".join(missing))
    kernel, root, raw = kernel_files(release), out / "root", out / "raw"
    raw.mkdir(parents=True, exist_ok=True)
    make_root(root, kernel)
    initramfs, disk = raw / "initramfs", raw / "disk"
    run("cpio", "--quiet", "-oH", "newc", "-O", initramfs, cwd=root,
        input=run("find", ".", cwd=root))
    with open(disk, "wb") as file:
        file.truncate(DISK_BYTES)
    run("qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", cpu, "-m", "1G", "-nic", "none",
        "-display", "none", "-monitor", "none", "-serial", f"file:{raw}/console", "-no-reboot",
        "-icount", f"shift={NS_PER_INSTRUCTION.bit_length() - 1},sleep=off",
        "-kernel", vmlinuz(release), "-initrd", initramfs,
        "-append", f"console=ttyAMA0 panic=-1 cryptomgr.notests workload={workload}",
        "-drive", f"file={disk},format=raw,if=none,id=disk",
        "-device", "virtio-blk-pci,drive=disk,romfile=",
        "-plugin", f"{built('plugin.c', 'gcc', '-shared', '-fPIC')},out={raw}",
        "-d", "int,plugin", "-D", raw / "exceptions", stdin=subprocess.DEVNULL, timeout=600)
    run("tar", "xf", disk, "--touch", "--no-same-owner", "-C", raw)
    disk.unlink()
    initramfs.unlink()
    if not (raw / "guest.data").exists():
        raise SystemExit(f"the guest recorded nothing: see {raw}/console")
    (raw / ".debug").rename(root / ".debug")
    (raw / "release").write_text(release)
