package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// scontrol escapes nothing (Slurm, src/scontrol/info_job.c), and a job's owner chooses text on both sides of the fields that
// are billed: the name, MCS label, account and WCKey before them, and the command, comment and directories after. Any of these can
// hold the lines of a whole record. Two things tell Slurm's lines from the owner's:
//
//   - scontrol is asked to print each time behind a random mark, which the owner cannot know. Only Slurm's own text is between
//     the state and the start time, and between the time of the last scheduling and the nodes' lines.
//   - Before the state, a line break is Slurm's if the same record on one line (--oneliner) has a space in its place.

// lineBreak is what scontrol puts between the lines of a record.
const lineBreak = "\n   "

var (
	errUnknownForm = errors.New("scontrol's output is not in a known form")
	// errAmbiguous says that the record cannot be read without its form on one line.
	errAmbiguous = errors.New("the job's own text looks like scontrol's")
)

// jobRecord is what the controller says of a job.
type jobRecord struct {
	id, user, state string
	device.JobDetails
	start time.Time
	// totalGRES is what the job has on all its nodes.
	totalGRES string
	nodes     []nodeGroup
}

// nodeGroup is a host list, and the GRES that a job has on each of its nodes.
type nodeGroup struct{ hosts, gres string }

var (
	titleLine   = regexp.MustCompile(`^JobId=([0-9]{1,10}) (?:ArrayJobId=([0-9]{1,10}) ArrayTaskId=([0-9]{1,10}) )?[^\n]*?JobName=`)
	userLine    = regexp.MustCompile(`^UserId=([^\n]+?)\(([0-9]{1,10})\) GroupId=`)
	accountLine = regexp.MustCompile(`(?s)^Priority=\S+ Nice=\S+ Account=(.*?) QOS=`)
	nodesLine   = regexp.MustCompile(`^ *Nodes=(\S+) CPU_IDs=\S* Mem=\S+ GRES=(.*)$`)
)

// parseJob parses the first record of `scontrol --details show job`, which is the job's own where an array or a heterogeneous
// job has more. mark is what its times begin with. oneLine is the output with --oneliner, and may be empty.
func parseJob(text, oneLine, mark string) (job jobRecord, err error) {
	if !strings.Contains(text, mark) {
		// A wrapper of scontrol has dropped the environment. A field that is there only once is still Slurm's.
		if strings.Count(text, lineBreak+"StartTime=") != 1 || strings.Count(text, " LastSchedEval=") > 1 {
			return job, errUnknownForm
		}
		mark = ""
	}
	before, after, found := strings.Cut(text, lineBreak+"StartTime="+mark)
	stateAt := strings.LastIndex(before, lineBreak+"JobState=")
	if !found || stateAt < 0 {
		return job, errUnknownForm
	}
	job.state, job.start = firstWord(before[stateAt+len(lineBreak+"JobState="):]), parseStart(firstWord(after))
	lines, err := ownLines(before[:stateAt], oneLine)
	if err != nil {
		return job, err
	}
	if _, rest, found := strings.Cut(after, " LastSchedEval="+mark); found {
		after = rest
	} else if strings.Contains(after, "CrontabSpec=") {
		return job, errUnknownForm // That is the owner's text too.
	}
	if !job.readOwner(lines) || !job.readResources(after) {
		return job, errUnknownForm
	}
	return job, nil
}

func firstWord(text string) string {
	return text[:strings.IndexAny(text+" ", " \n")]
}

// parseStart returns zero for a time that it does not understand.
func parseStart(text string) time.Time {
	if seconds, err := strconv.ParseUint(text, 10, 33); err == nil {
		return time.Unix(int64(seconds), 0)
	}
	start, _ := time.ParseInLocation("2006-01-02T15:04:05", text, time.Local)
	return start
}

// ownLines splits the part of a record before its state at the line breaks that are Slurm's.
func ownLines(head, oneLine string) ([]string, error) {
	pieces := strings.Split(head, lineBreak)
	if oneLine == "" {
		for _, piece := range pieces[1:] {
			key, _, _ := strings.Cut(piece, "=")
			// Slurm always prints the last two, so a second is the owner's. The others only end the name.
			known := key == "SLUID" || key == "HetJobIdSet" || key == "UserId" || key == "Priority"
			if !known || strings.Count(head, lineBreak+key+"=") > 1 {
				return nil, errAmbiguous
			}
		}
		return pieces, nil
	}
	var lines []string
	start, at := 0, 0
	for i, piece := range pieces {
		if !strings.HasPrefix(oneLine[at:], piece) {
			return nil, fmt.Errorf("%w: it changed between two calls", errAmbiguous)
		}
		switch at += len(piece); {
		case strings.HasPrefix(oneLine[at:], " "):
			lines = append(lines, oneLine[start:at])
			at++
			start = at
		case i < len(pieces)-1 && strings.HasPrefix(oneLine[at:], lineBreak):
			at += len(lineBreak)
		default:
			return nil, errUnknownForm
		}
	}
	return lines, nil
}

// readOwner takes the ids, name, user and account from the lines before the state.
func (j *jobRecord) readOwner(lines []string) bool {
	title := titleLine.FindStringSubmatch(lines[0])
	if title == nil {
		return false
	}
	j.id, j.JobName = title[1], device.Text(lines[0][len(title[0]):], device.MaxName)
	if title[2] != "" {
		j.ArrayID = title[2] + "_" + title[3]
	}
	users, accounts := 0, 0
	for _, line := range lines[1:] {
		if m := userLine.FindStringSubmatch(line); m != nil {
			// Slurm calls a user with no name nobody, and our processes' owners go by their id then.
			if users, j.user = users+1, device.Text(m[1], device.MaxName); j.user == "nobody" && m[2] != "65534" {
				j.user = m[2]
			}
		} else if m := accountLine.FindStringSubmatch(line); m != nil {
			accounts, j.Account = accounts+1, fieldText(m[1])
		}
	}
	return users == 1 && accounts == 1
}

// readResources takes the partition and the nodes' lines from the text after the record's last time.
func (j *jobRecord) readResources(text string) bool {
	text, _, whole := strings.Cut(text, lineBreak+"MinCPUsNode=")
	for line := range strings.SplitSeq(text, lineBreak) {
		if partition, ok := strings.CutPrefix(line, "Partition="); ok {
			j.Partition = cmp.Or(j.Partition, fieldText(firstWord(partition)))
		} else if total, ok := strings.CutPrefix(line, "JOB_GRES="); ok {
			j.totalGRES, j.nodes = total, nil
		} else if m := nodesLine.FindStringSubmatch(line); m != nil {
			j.nodes = append(j.nodes, nodeGroup{hosts: m[1], gres: m[2]})
		}
	}
	return whole
}

func fieldText(value string) string {
	if value == "(null)" {
		return ""
	}
	return device.Text(value, device.MaxName)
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
