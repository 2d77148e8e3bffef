"""Build for another CPU, in a root that looks to the build like a machine of that CPU.

`gcc` is the cross compiler, the libraries are the other CPU's, `uname` names it, and its programs start under qemu. So
a project needs no support for cross builds, and its configure checks, generators and tests run. The compilers and the
build tools are this machine's own, at their full speed.

    pins.py       splits a cell's packages between the two CPUs, and pins them
    nvidia.py     the toolkit's libraries, from NVIDIA's wheels
    prefix.py     puts all that together as one prefix
    emulator.py   qemu, and the library that starts it (exec.c)
"""
