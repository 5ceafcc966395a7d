package allocation

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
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
	titleLines = regexp.MustCompile(`(?s)^JobId=([0-9]{1,10}) (?:ArrayJobId=([0-9]{1,10}) ArrayTaskId=([0-9]{1,10}) )?` +
		`[^\n]*?JobName=(.*?)(?:\n   (?:SLUID|HetJobIdSet)=\S*)*$`)
	userLine    = regexp.MustCompile(`^UserId=([^\n]+?)\(([0-9]{1,10})\) GroupId=`)
	accountLine = regexp.MustCompile(`(?s)^Priority=\S+ Nice=\S+ Account=(.*?) QOS=`)
	nodesLine   = regexp.MustCompile(`^ *Nodes=(\S+) CPU_IDs=\S* Mem=\S+ GRES=(.*)$`)
)

// parseJob parses the first record of `scontrol --details show job`, which is the job's own where an array or a heterogeneous
// job has more. mark is what its times begin with. oneLine is the output with --oneliner, and may be empty.
func parseJob(text, oneLine, mark string) (job jobRecord, err error) {
	if !strings.Contains(text, mark) {
		mark = "" // A wrapper of scontrol has dropped the environment.
	}
	head, state, after, ok := cutAtStart(text, lineBreak, mark)
	if !ok {
		return job, errUnknownForm
	}
	job.state, job.start = firstWord(state), parseStart(firstWord(after))
	lines := strings.Split(head, lineBreak)
	// Slurm prints each of these once, so a second is the owner's.
	if strings.Count(head, lineBreak+"UserId=") > 1 || strings.Count(head, lineBreak+"Priority=") > 1 {
		if oneLine == "" {
			return job, errAmbiguous
		}
		flat, _, _, _ := cutAtStart(oneLine, " ", mark)
		lines = ownLines(lines, flat)
	}
	if _, rest, found := strings.Cut(after, " LastSchedEval="+mark); found && (mark != "" || !strings.Contains(rest, " LastSchedEval=")) {
		after = rest
	} else if strings.Contains(after, "CrontabSpec=") {
		return job, errUnknownForm // That is the owner's text too.
	}
	if !job.readOwner(lines) || !job.readResources(after) {
		return job, errUnknownForm
	}
	return job, nil
}

// cutAtStart returns the text before a record's state, that from the state on, and that from the start time on. With no mark,
// a start time is known to be Slurm's only if there is no other.
func cutAtStart(text, separator, mark string) (head, state, after string, ok bool) {
	before, after, found := strings.Cut(text, separator+"StartTime="+mark)
	at := strings.LastIndex(before, separator+"JobState=")
	if !found || at < 0 || mark == "" && strings.Contains(after, separator+"StartTime=") {
		return "", "", "", false
	}
	return before[:at], before[at+len(separator+"JobState="):], after, true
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

// ownLines joins the lines that the owner has broken, going by the same text on one line. It works from the end and stops at the
// user's line, because the owner can rename a running job between the two calls.
func ownLines(pieces []string, flat string) (lines []string) {
	end := len(pieces)
	for i := end - 1; i > 0; i-- {
		var own, owners bool
		if flat, owners = strings.CutSuffix(flat, lineBreak+pieces[i]); owners {
			continue
		}
		if flat, own = strings.CutSuffix(flat, " "+pieces[i]); !own {
			return nil
		}
		lines, end = slices.Insert(lines, 0, strings.Join(pieces[i:end], lineBreak)), i
		if strings.HasPrefix(pieces[i], "UserId=") {
			return slices.Insert(lines, 0, strings.Join(pieces[:i], lineBreak))
		}
	}
	return nil
}

// readOwner takes the ids, name, user and account from the lines before the state.
func (j *jobRecord) readOwner(lines []string) bool {
	userAt := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "UserId=") })
	accountAt := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Priority=") })
	if userAt < 1 || accountAt < userAt {
		return false
	}
	title := titleLines.FindStringSubmatch(strings.Join(lines[:userAt], lineBreak))
	user := userLine.FindStringSubmatch(lines[userAt])
	account := accountLine.FindStringSubmatch(strings.Join(lines[accountAt:], lineBreak))
	if title == nil || user == nil || account == nil {
		return false
	}
	j.id, j.JobName, j.Account = title[1], device.Text(title[4], device.MaxName), fieldText(account[1])
	if title[2] != "" {
		j.ArrayID = title[2] + "_" + title[3]
	}
	// Slurm calls a user with no name nobody, where the owner of a process goes by its id.
	if j.user = device.Text(user[1], device.MaxName); j.user == "nobody" && user[2] != "65534" {
		j.user = user[2]
	}
	return true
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
