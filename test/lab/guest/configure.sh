# Runs inside the guest's root directory while it is built.

echo lab >/etc/hostname
# Slurm cannot look a name up on a machine whose only address is 127.0.0.1, so the tests add this one.
printf '127.0.0.1 localhost\n127.0.0.2 lab\n' >/etc/hosts
: >/etc/resolv.conf

mkdir /lab /results
cat >/etc/fstab <<END
lab /lab 9p ro,trans=virtio,msize=512000,cache=loose 0 0
results /results 9p trans=virtio,msize=512000 0 0
END

# The default has every driver, which is slow to unpack under emulation.
echo MODULES=list >/etc/initramfs-tools/conf.d/lab
printf '%s\n' virtio_pci virtio_blk ext4 >/etc/initramfs-tools/modules
update-initramfs -u >/dev/null

# Docker accepts --gpus only if this exists. Its default runtime does the work.
ln -s /usr/bin/true /usr/local/bin/nvidia-container-runtime-hook

useradd --create-home --uid 1000 alice

# Each part starts the daemons that it needs.
systemctl --quiet disable containerd.service docker.service docker.socket munge.service slurmctld.service slurmd.service
systemctl --quiet mask timers.target getty.target e2scrub_reap.service podman-restart.service podman-auto-update.service podman.service
systemctl --quiet enable lab.service
