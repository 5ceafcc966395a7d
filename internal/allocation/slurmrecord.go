package allocation

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// scontrol escapes nothing (Slurm, src/scontrol/info_job.c), and a job's owner chooses text on both sides of the fields that
// are billed: the name, account and WCKey before them, and the command, comment and directories after. Any of these can hold
// the lines of a whole record. So each question has a random mark, which the owner cannot know:
//
//   - scontrol prints it before each time. Only Slurm's own text is between the state and the start time, and between the time
//     of the last scheduling and the nodes' lines. Nothing else is read, but for the ids with which the record begins.
//   - squeue, which cannot tell the GPUs, prints it between the user, the account and the name.

// lineBreak is what scontrol puts between the lines of a record.
const lineBreak = "\n   "

var errUnknownForm = errors.New("the answer is not in a known form")

// jobRecord is what scontrol says of a job.
type jobRecord struct {
	id, arrayID, state, partition string
	start                         time.Time
	// totalGRES is what the job has on all its nodes.
	totalGRES string
	nodes     []nodeGroup
}

// nodeGroup is a host list, and the GRES that a job has on each of its nodes.
type nodeGroup struct{ hosts, gres string }

var (
	jobIDs    = regexp.MustCompile(`^JobId=([0-9]{1,10}) (?:ArrayJobId=([0-9]{1,10}) ArrayTaskId=([0-9]{1,10}) )?`)
	nodesLine = regexp.MustCompile(`^ *Nodes=(\S+) CPU_IDs=\S* Mem=\S+ GRES=(.*)$`)
)

// parseJob parses the first record of `scontrol --details show job`, which is the job's own where an array or a heterogeneous
// job has more.
func parseJob(text, mark string) (job jobRecord, err error) {
	ids := jobIDs.FindStringSubmatch(text)
	head, rest, started := strings.Cut(text, lineBreak+"StartTime="+mark)
	stateAt := strings.LastIndex(head, lineBreak+"JobState=")
	start, err := strconv.ParseUint(firstWord(rest), 10, 33)
	_, rest, _ = strings.Cut(rest, " LastSchedEval="+mark)
	resources, _, whole := strings.Cut(rest, lineBreak+"MinCPUsNode=")
	if ids == nil || !started || stateAt < 0 || err != nil || !whole {
		return job, errUnknownForm
	}
	job.id, job.start = ids[1], time.Unix(int64(start), 0)
	job.state = firstWord(head[stateAt+len(lineBreak+"JobState="):])
	if ids[2] != "" {
		job.arrayID = ids[2] + "_" + ids[3]
	}
	// The copy lets go of the owner's text.
	for line := range strings.SplitSeq(strings.Clone(resources), lineBreak) {
		if partition, ok := strings.CutPrefix(line, "Partition="); ok {
			job.partition = fieldText(firstWord(partition))
		} else if total, ok := strings.CutPrefix(line, "JOB_GRES="); ok {
			job.totalGRES = total
		} else if m := nodesLine.FindStringSubmatch(line); m != nil {
			job.nodes = append(job.nodes, nodeGroup{hosts: m[1], gres: m[2]})
		}
	}
	return job, nil
}

func firstWord(text string) string {
	if end := strings.IndexAny(text, " \n"); end >= 0 {
		return text[:end]
	}
	return text
}

func fieldText(value string) string {
	if value == "(null)" {
		return ""
	}
	return strings.Clone(device.Text(value, device.MaxName))
}

// hasResources is false for a job that waits or has ended, whose GRES the controller leaves out. A suspended job keeps them.
func (j *jobRecord) hasResources() bool {
	switch j.state {
	case "RUNNING", "SUSPENDED", "STOPPED", "CONFIGURING", "RESIZING", "SIGNALING":
		return true
	}
	return false
}

// onlyNode returns the name of the job's node, or "" if it has several.
func (j *jobRecord) onlyNode() string {
	if len(j.nodes) != 1 || strings.ContainsAny(j.nodes[0].hosts, "[,") {
		return ""
	}
	return j.nodes[0].hosts
}

// on returns the one of these names that the job has as a node, and the GRES that it has there.
func (j *jobRecord) on(names []string) (node, gres string, ok bool) {
	for _, group := range j.nodes {
		for _, name := range names {
			if listsHost(group.hosts, name) {
				if node != "" && node != name {
					return "", "", false
				}
				node, gres = name, group.gres
			}
		}
	}
	return node, gres, node != ""
}

// jobOwner is what squeue says of a job.
type jobOwner struct{ user, account, jobName string }

// ownerFields are squeue's job id, user id, user name, account and job name, and the end of the line.
var ownerFields = []string{"%A", "%U", "%u", "%a", "%j", ""}

func ownerFormat(mark string) string { return mark + strings.Join(ownerFields, mark) }

// parseOwner finds a job in what squeue prints for ownerFormat. The other tasks of its array may be there too.
func parseOwner(text, mark, id string) (jobOwner, error) {
	for row := range slices.Chunk(strings.Split(text, mark)[1:], len(ownerFields)) {
		if len(row) < len(ownerFields) || row[0] != id {
			continue
		}
		uid, user := row[1], row[2]
		// Slurm calls a user with no name nobody, where the owner of a process goes by its id.
		if user == "nobody" && uid != "65534" {
			user = uid
		}
		return jobOwner{user: fieldText(user), account: fieldText(row[3]), jobName: fieldText(row[4])}, nil
	}
	return jobOwner{}, errUnknownForm
}
