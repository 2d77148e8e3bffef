"""The host compiler's flags wherever a distro's rpm macros do not give them."""

# The hardening that EL 8 to 10, Fedora, Debian and Ubuntu have in common. One set, so that they share their objects.
CXXFLAGS = (
    "-O2 -fexceptions -fasynchronous-unwind-tables -fstack-protector-strong -fstack-clash-protection -fcf-protection "
    "-Wformat -Werror=format-security -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS -mtune=generic"
)
LDFLAGS = "-Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack"
