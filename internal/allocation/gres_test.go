package allocation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

// gpusWithMinors returns GPUs in NVML's order. Each has its index as its key.
func gpusWithMinors(minors ...int) (all []device.Device) {
	for index, minor := range minors {
		all = append(all, device.Device{Identity: device.Identity{
			Key: device.Key(fmt.Sprint(index)), Model: "H100", Index: index, Minor: device.Some(minor),
		}})
	}
	return all
}

// withMIG splits a GPU. Its MIG devices have keys such as 0/gi2.
func withMIG(all []device.Device, index int, gpuInstances ...int) []device.Device {
	all = slices.Clone(all)
	for _, instance := range gpuInstances {
		mig := all[index]
		mig.Kind, mig.Parent, mig.Key = device.MIG, mig.Key, device.Key(fmt.Sprint(index, "/gi", instance))
		mig.Instance.GPUInstance = instance
		all = append(all, mig)
	}
	all[index].Partitioned = true
	return all
}

const migMinors = "config 1\ngpu1/gi2/access 156\ngpu1/gi2/ci0/access 157\ngpu1/gi9/access 219\ngpu1/gi9/ci0/access 220\n"

// placeGRES returns the keys of the devices that a job's GRES stands for, each with its share if it has one.
func placeGRES(conf, registered, granted string, all []device.Device) (string, error) {
	var parsed gresConf
	if err := parsed.parse(conf, "n1", func(string) error { return nil }); err != nil {
		return "", err
	}
	layout, err := newLayout(&parsed, parseGRES(registered), migMinors)
	if err != nil {
		return "", err
	}
	grants, err := parseGrants(granted)
	if err != nil {
		return "", err
	}
	answer := slurmAnswer{
		jobs:     []answeredJob{{jobCgroup{id: "7"}, &jobGrant{gres: grants, layout: layout}}},
		unplaced: func(_ string, why error) { err = why },
	}
	var placed []string
	for i := range all {
		for _, given := range answer.Of(&all[i], all) {
			if share, ok := given.Share.Get(); !ok {
				placed = append(placed, string(all[i].Key))
			} else if share > 0 && share <= 1 {
				placed = append(placed, fmt.Sprint(all[i].Key, "=", share))
			} else {
				panic(fmt.Sprint("a share of ", share))
			}
		}
	}
	return strings.Join(placed, " "), err
}

func TestSlurmsIndexesLandOnTheRightDevices(t *testing.T) {
	const files = "Name=gpu File=/dev/nvidia[0-3]\n"
	gpus := gpusWithMinors(1, 2, 3, 0)
	split := withMIG(gpus, 0, 9, 2)
	for _, c := range []struct {
		name, conf, registered, granted string
		all                             []device.Device
		want                            string
	}{
		{"files are minor numbers", files, "gpu:4", "gpu:2(IDX:0,2)", gpus, "1 3"},
		{"files in another order", "Name=gpu File=/dev/nvidia[2-3]\nName=gpu File=/dev/nvidia[0-1]", "gpu:4", "gpu:1(IDX:0)", gpus, "1"},
		{"the node is hidden", files, "", "gpu:1(IDX:0)", gpus, "3"},
		{"fewer in slurm.conf", files, "gpu:2", "gpu:1(IDX:1)", gpus, "0"},
		{
			"types go as in slurm.conf", "Name=gpu Type=a File=/dev/nvidia[0-1]\nName=gpu Type=b File=/dev/nvidia[2-3]",
			"gpu:b:2,gpu:a:2", "gpu:b:1(IDX:0),gpu:a:1(IDX:3)", gpus, "0 1",
		},
		{
			"lines of other nodes, comments and other GRES",
			"NodeName=n[2-9] Name=gpu File=/dev/nvidia0\n# Name=gpu File=/dev/nvidia1\nName=nic File=/dev/ib0\n" +
				"nodename=n[0-1] name=gpu \\\n file=/dev/nvidia3 # the last",
			"gpu:1,nic:1", "nic:1(IDX:0),gpu:1(IDX:0)", gpus, "2",
		},
		{"nvml goes by NVML's index", "AutoDetect=nvml", "gpu:h100:4(S:0-1)", "gpu:h100:2(IDX:0-1)", gpus, "0 1"},
		{"nvml does so with files too", "AutoDetect=nvml\n" + files, "gpu:4(S:0)", "gpu:1(IDX:0)", gpus, "0"},
		{"nvidia goes by file", "AutoDetect=nvidia", "gpu:4(S:0)", "gpu:1(IDX:0)", gpus, "3"},
		{"a node turns AutoDetect off", "AutoDetect=nvml\nNodeName=n1 AutoDetect=off " + files, "gpu:4", "gpu:1(IDX:0)", gpus, "3"},
		{"detected MIG devices come last", "AutoDetect=nvml", "gpu:h100:3,gpu:3g:1,gpu:1g:1", "gpu:h100:1(IDX:0),gpu:3g:1(IDX:3)", split, "1 0/gi2"},
		{
			"MIG devices by their files",
			"Name=gpu MultipleFiles=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap219,/dev/nvidia-caps/nvidia-cap220\n" +
				"Name=gpu MultipleFiles=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap156,/dev/nvidia-caps/nvidia-cap157",
			"gpu:2", "gpu:1(IDX:0)", split, "0/gi9",
		},
		{"a whole GPU that is split", files, "gpu:4", "gpu:1(IDX:1)", split, "0/gi9 0/gi2"},
		{"shards", files + "Name=shard Count=16", "gpu:4,shard:16", "shard:4(0/4,3/4,0/4,1/4)", gpus, "0=0.75 2=0.25"},
		{"shards before 24.05", files + "Name=shard Count=16", "gpu:4,shard:16", "shard:1(IDX:1)", gpus, "0=0.25"},
		{"shards on some GPUs", files + "Name=shard Count=8 File=/dev/nvidia[2-3]", "gpu:4,shard:8", "shard:1(0/4,1/4)", gpus, "2=0.25"},
		{"MPS", files + "Name=mps Count=400", "gpu:4,mps:400", "mps:30(30/100,0/100,0/100,0/100)", gpus, "3=0.3"},
		{"MPS before 24.05", files + "Name=mps Count=200 File=/dev/nvidia0", "gpu:4,mps:200", "mps:50(IDX:0)", gpus, "3=0.25"},
	} {
		got, err := placeGRES(c.conf, c.registered, c.granted, c.all)
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestIndexesThatCannotBeToldGiveNoDevice(t *testing.T) {
	const files = "Name=gpu File=/dev/nvidia[0-3]\n"
	gpus := gpusWithMinors(1, 2, 3, 0)
	for _, c := range []struct {
		name, conf, registered, granted string
		all                             []device.Device
	}{
		{"no files", "Name=gpu Count=4", "gpu:4", "gpu:1(IDX:0)", gpus},
		{"no index", files, "gpu:4", "gpu:1(CNT:1)", gpus},
		{"one index is past the end", files, "gpu:4", "gpu:2(IDX:3-4)", gpus},
		{"the controller counts more", files, "gpu:8", "gpu:1(IDX:0)", gpus},
		{"a file of no GPU", "Name=gpu File=/dev/tty[0-3]", "gpu:4", "gpu:1(IDX:0)", gpus},
		{"types on a hidden node", "Name=gpu Type=a File=/dev/nvidia0\nName=gpu Type=b File=/dev/nvidia1", "", "gpu:a:1(IDX:0)", gpus},
		{"a GPU is gone", "AutoDetect=nvml", "gpu:4", "gpu:1(IDX:0)", gpus[:3]},
		{"a GPU is not collected", "AutoDetect=nvml", "gpu:3", "gpu:1(IDX:0)", gpus[1:]},
		{"slurmd may lack NVML", "AutoDetect=nvml\n" + files, "gpu:4", "gpu:1(IDX:0)", gpus},
		{"an unknown AutoDetect", "AutoDetect=other", "gpu:4", "gpu:1(IDX:0)", gpus},
		{"more shards than there are", files, "gpu:4,shard:16", "shard:5(5/4,0/4,0/4,0/4)", gpus},
		{"an unknown count of shards", files, "", "shard:1(IDX:0)", gpus},
	} {
		got, err := placeGRES(c.conf, c.registered, c.granted, c.all)
		require.Error(t, err, c.name)
		assert.Empty(t, got, c.name)
	}
}

func TestGRESConfIsFoundAndBounded(t *testing.T) {
	t.Setenv("SLURM_CONF", "")
	t.Setenv("PATH", "")
	h := proctest.New(t)
	read := func() (*gresConf, error) { return readGRESConf(proc.Root(h.Root), "n1") }
	requireFile := func(want string) {
		t.Helper()
		conf, err := read()
		require.NoError(t, err)
		require.Equal(t, []gresEntry{{name: "gpu", files: []string{want}, count: 1}}, conf.entries)
	}
	_, err := read()
	require.ErrorContains(t, err, "SLURM_CONF")

	h.Write("etc/slurm/gres.conf", "Include gres.d/*.conf")
	h.Write("etc/slurm/gres.d/a.conf", "Name=gpu File=/dev/nvidia0")
	requireFile("/dev/nvidia0")

	h.Write("var/spool/slurmd/conf-cache/gres.conf", "Name=gpu File=/dev/nvidia1")
	h.Symlink("run/slurm/conf", "/var/spool/slurmd/conf-cache")
	requireFile("/dev/nvidia1")

	t.Setenv("SLURM_CONF", "/site/slurm.conf")
	h.Write("site/gres.conf", "Name=gpu File=/dev/nvidia2")
	requireFile("/dev/nvidia2")

	for conf, want := range map[string]string{
		"Include gres.conf":                  "too many files",
		"Include missing.conf":               "no such file",
		"Name=gpu File=/dev/nvidia[0-99999]": "not understood",
	} {
		h.Write("site/gres.conf", conf)
		_, err = read()
		require.ErrorContains(t, err, want)
	}
	h.Write("site/gres.conf", strings.Repeat("#", maxGRESConf+1))
	_, err = read()
	require.ErrorContains(t, err, "too large")
}

func FuzzSlurmGRES(f *testing.F) {
	f.Add("Name=gpu File=/dev/nvidia[0-3]\nName=shard Count=16", "gpu:4,shard:16", "shard:3(0/4,3/4,0/4,0/4)")
	f.Add("AutoDetect=nvml\nName=mps Count=1K File=/dev/nvidia0", "gpu:h100:5(S:0),mps:1K", "gpu:h100:2(IDX:0,4),mps:5(IDX:0)")
	f.Add("Name=gpu MultipleFiles=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap220", "gpu:1", "gpu:1(IDX:0)")
	all := withMIG(gpusWithMinors(1, 2, 3, 0), 0, 9, 2)
	f.Fuzz(func(t *testing.T, conf, registered, granted string) {
		placed, err := placeGRES(conf, registered, granted, all)
		require.True(t, err == nil || placed == "", "a job has all of its devices or none")
	})
}
