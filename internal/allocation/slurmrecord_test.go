package allocation

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	testMark  = "MARKMARKMARKMARK"
	testStart = 1799080699
)

// testJob is a job as the controller has it. What is empty has a default.
type testJob struct {
	id, array, state string
	// nodes has a host list, a space and the GRES there, for each group of nodes.
	nodes []string
	// The owner chooses these.
	name, account, comment string
}

// record is in the form of Slurm 24.11, less some lines.
func (j testJob) record(mark string) string {
	var nodes strings.Builder
	for _, group := range j.nodes {
		hosts, gres, _ := strings.Cut(group, " ")
		fmt.Fprintf(&nodes, "\n     Nodes=%s CPU_IDs=0-3 Mem=0 GRES=%s", hosts, gres)
	}
	return fmt.Sprintf(`JobId=%[1]s %[2]sJobName=%[3]s
   UserId=alice(1000) GroupId=alice(1000) MCS_label=N/A
   Priority=1 Nice=0 Account=%[4]s QOS=(null)
   JobState=%[5]s Reason=None Dependency=(null)
   RunTime=00:00:14 TimeLimit=UNLIMITED TimeMin=N/A
   SubmitTime=%[6]s1799080000 EligibleTime=%[6]s1799080000
   StartTime=%[6]s%[7]d EndTime=Unknown Deadline=N/A
   SuspendTime=None SecsPreSuspend=0 LastSchedEval=%[6]s%[7]d Scheduler=Main
   Partition=batch AllocNode:Sid=login:543
   ReqNodeList=(null) ExcNodeList=(null)
   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
   JOB_GRES=(null)%[8]s
   MinCPUsNode=1 MinMemoryNode=0 MinTmpDiskNode=0
   Comment=%[9]s

`, j.id, j.array, j.name, cmp.Or(j.account, "(null)"), cmp.Or(j.state, "RUNNING"), mark, testStart, nodes.String(), j.comment)
}

// row is what squeue prints for a format.
func (j testJob) row(format string) string {
	return strings.NewReplacer("%A", j.id, "%U", "1000", "%u", "alice", "%a", cmp.Or(j.account, "(null)"), "%j", j.name).Replace(format) + "\n"
}

func TestOnlyTheFirstRecordOfAnArrayIsRead(t *testing.T) {
	own := testJob{id: "3", array: "ArrayJobId=3 ArrayTaskId=2 ", nodes: []string{"n[1-2] gpu:1(IDX:0)", "n3 gpu:1(IDX:5)"}}
	other := testJob{id: "5", array: "ArrayJobId=3 ArrayTaskId=1 ", state: "PENDING", nodes: []string{"n1 gpu:1(IDX:7)"}}
	job, err := parseJob(own.record(testMark)+other.record(testMark), testMark)
	require.NoError(t, err)
	assert.Equal(t, jobRecord{
		id: "3", arrayID: "3_2", state: "RUNNING", partition: "batch", start: time.Unix(testStart, 0), totalGRES: "(null)",
		nodes: []nodeGroup{{"n[1-2]", "gpu:1(IDX:0)"}, {"n3", "gpu:1(IDX:5)"}},
	}, job)

	node, gres, ok := job.on([]string{"n3", "n3.example"})
	assert.Equal(t, []any{"n3", "gpu:1(IDX:5)", true}, []any{node, gres, ok})
	_, _, ok = job.on([]string{"n1", "n3"})
	assert.False(t, ok, "with two names that fit, the node is not known")
}

func TestRecordsInAnotherFormAreRefused(t *testing.T) {
	job := testJob{id: "7", nodes: []string{"n1 gpu:2(IDX:0-1)"}}
	record := job.record(testMark)
	for name, text := range map[string]string{
		"empty":           "",
		"JSON":            `{"jobs": [{"job_id": 7}]}`,
		"with no mark":    job.record(""),
		"on one line":     strings.ReplaceAll(record, lineBreak, " "),
		"cut in the GRES": strings.SplitAfter(record, "IDX:0")[0],
	} {
		_, err := parseJob(text, testMark)
		assert.ErrorIs(t, err, errUnknownForm, name)
	}
}

func TestOwnerIsThatOfTheTaskAskedFor(t *testing.T) {
	format := ownerFormat(testMark)
	text := testJob{id: "5", name: "other"}.row(format) + testJob{id: "3", name: "sweep 2", account: "physics"}.row(format)
	owner, err := parseOwner(text, testMark, "3")
	require.NoError(t, err)
	assert.Equal(t, jobOwner{user: "alice", account: "physics", jobName: "sweep 2"}, owner)

	owner, err = parseOwner(strings.ReplaceAll(text, "alice", "nobody"), testMark, "5")
	require.NoError(t, err)
	assert.Equal(t, jobOwner{user: "1000", jobName: "other"}, owner, "a user with no name, and no account")

	_, err = parseOwner(text[:len(text)-len(testMark)-2], testMark, "3")
	assert.ErrorIs(t, err, errUnknownForm, "cut in the name")
}

// FuzzSlurmOwnersText checks that no text of a job's owner changes what is billed, or keeps the job from being read.
func FuzzSlurmOwnersText(f *testing.F) {
	forged := testJob{id: "9", state: "COMPLETED", account: "other", nodes: []string{"n1 gpu:1(IDX:7)"}}.record("")
	f.Add(forged, forged, forged)
	f.Add("x\n   UserId=root(0) GroupId=root(0)\n  ", "a QOS=b", "\n   StartTime=1")
	f.Add("ArrayJobId=1 ArrayTaskId=1 ", "\xff", "\n\nJobId=8 ")
	f.Fuzz(func(t *testing.T, name, account, comment string) {
		if strings.Contains(name+account+comment, testMark[:4]) {
			t.Skip("the owner does not know the mark")
		}
		job := testJob{id: "7", nodes: []string{"n1 gpu:2(IDX:0-1)"}}
		want, err := parseJob(job.record(testMark), testMark)
		require.NoError(t, err)

		job.name, job.account, job.comment = name, account, comment
		got, err := parseJob(job.record(testMark), testMark)
		require.NoError(t, err)
		require.Equal(t, want, got)
		owner, err := parseOwner(job.row(ownerFormat(testMark)), testMark, "7")
		require.NoError(t, err)
		require.Equal(t, jobOwner{user: "alice", account: fieldText(account), jobName: fieldText(name)}, owner)
	})
}

func FuzzSlurmAnswers(f *testing.F) {
	job := testJob{id: "7", array: "ArrayJobId=3 ArrayTaskId=1 ", nodes: []string{"n[1-2] gpu:2(IDX:0-1)"}}
	f.Add(job.record(testMark))
	f.Add(job.row(ownerFormat(testMark)))
	f.Fuzz(func(t *testing.T, text string) {
		if job, err := parseJob(text, testMark); err == nil {
			require.True(t, strings.HasPrefix(text, "JobId="+job.id+" "))
		}
		if owner, err := parseOwner(text, testMark, "7"); err == nil {
			require.NotContains(t, owner.user+owner.account+owner.jobName, "\x1b")
		}
	})
}
