# What the guests' recipes share. Each builds its system in $root, and packs it into base.img.
set -euo pipefail
recipes=$(dirname "$(realpath "$0")")
mkdir -p "${1:?usage: $0 FOLDER}"
cd "$1"
root=$PWD/rootfs
rm -rf --one-file-system "$root"

# The mirror and its proxy are the host's. Other hosts name a sources.list in LAB_APT_SOURCES.
host_sources() {
    if [ -n "${LAB_APT_SOURCES:-}" ]; then
        cat "$LAB_APT_SOURCES"
    else
        flock /run/lock apt-get update -qq >&2 || true  # The other guest may be building too.
        apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
            'Origin: Debian' 'Identifier: Packages'
    fi
}

# Usage: install_debian RELEASE [MMDEBSTRAP'S OPTIONS]
install_debian() {
    local release=$1
    shift
    # A mirror of one Debian release serves the others too.
    host_sources | sed -nE "s/^(deb .*) [a-z]+(-updates|-security)? main.*/\1 $release\2 main/p" \
        | sort -u > sources.list
    if [ ! -s sources.list ]; then
        echo "This host has no Debian apt source. Put one in a file and name it in LAB_APT_SOURCES." >&2
        exit 1
    fi
    apt-config dump | grep -E '^Acquire::(https?::|Check-)' > apt.conf || true
    mmdebstrap --variant=apt --aptopt="$PWD/apt.conf" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        "$@" "$release" "$root" sources.list

    echo labhost > "$root/etc/hostname"
    mkdir -p "$root"/share
    cat > "$root/etc/fstab" <<'END'
/dev/vda / ext4 defaults 0 0
share /share 9p trans=virtio,version=9p2000.L,msize=512000 0 0
END
    chroot "$root" useradd -m -s /bin/bash -G sudo admin
    chroot "$root" useradd -m -s /bin/bash visitor
    echo admin:lab-password | chroot "$root" chpasswd
    chroot "$root" systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer \
        e2scrub_reap.service fstrim.timer dpkg-db-backup.timer nvmf-autoconnect.service \
        mdcheck_start.timer mdcheck_continue.timer mdmonitor-oneshot.timer
}

# FOLDER/libraries holds the unpacked wheels that the app needs.
pack_image() {
    cp -r libraries "$root/opt/app"
    chmod -R a+rX "$root/opt/app"
    # Compiling is slow under emulation. PySide6 ships templates that do not compile.
    chroot "$root" python3 -m compileall -qq --invalidation-mode unchecked-hash /opt/app || true
    rm -f base.img
    mke2fs -q -t ext4 -d "$root" base.partial 4G
    mv base.partial base.img
    rm -rf --one-file-system "$root"
}
