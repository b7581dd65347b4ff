//go:build !js

package remote_test

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/test/testbed"
)

func (s *sim) injectFault(i int) {
	if s.powerCuts && s.chance(4) {
		pick(s, s.Disk.WriteBack, func() { s.restart(0) })()
		return
	}
	tab := s.tabs[i]
	switch s.IntN(15) {
	case 0:
		s.cut(tab)
	case 1, 2:
		s.stall(tab)
	case 3:
		s.goAway(tab)
	case 4, 5:
		s.freeze(tab)
	case 6:
		s.isolate(tab)
	case 7:
		s.suspend(tab)
	case 8:
		s.crash(i)
	case 9:
		s.cutOffBrowser()
	case 10:
		s.restart(s.IntN(len(s.stopped)))
	case 11:
		s.breakDisk()
	case 12:
		s.reloadProxy()
	case 13, 14:
		s.changeStore(s.IntN(len(s.stopped)))
	}
}

// permit notes a fault that lasts for d, unless it could combine with another
// to take the protected tab's lease. A fault of no tab is one of all.
func (s *sim) permit(tab *simTab, d time.Duration, fault string) bool {
	if s.protect && (tab == nil || tab.protected) {
		if time.Now().Before(s.calm) {
			return false
		}
		s.calm = time.Now().Add(d + lease)
	}
	if tab != nil {
		fault = tab.name + " " + fault
	}
	s.note("%s, for %v", fault, d.Round(time.Millisecond))
	return true
}

func (s *sim) duration() time.Duration { return s.upTo(pick(s, time.Second, lease, 3*lease)) }

func (s *sim) cut(tab *simTab) {
	if s.permit(tab, 0, "is cut") {
		tab.Socket().Cut()
	}
}

// stall ends with old frames arriving late, or with their loss.
func (s *sim) stall(tab *simTab) {
	socket, d, way := tab.Socket(), s.duration(), s.IntN(3)
	if tab.outages == 0 && s.permit(tab, min(d, lease/2), "stalls "+[]string{"up", "down", "both ways"}[way]) {
		socket.Stall(way != 1, way != 0)
		s.after(d, func() {
			if tab.outages > 0 || tab.crashed || s.chance(2) {
				socket.Cut()
			} else {
				socket.Stall(false, false)
			}
		})
	}
}

func (s *sim) goAway(tab *simTab) {
	if s.permit(tab, 0, "closes with 1001") {
		tab.Socket().GoAway()
	}
}

func (s *sim) reloadProxy() {
	if s.permit(nil, 0, "a proxy closes every socket with 1001") {
		for _, tab := range s.tabs {
			tab.Socket().GoAway()
		}
	}
}

// changeStore moves a replica to another store for a while. Among several
// replicas that splits the store. An only replica may lose its own for good.
func (s *sim) changeStore(i int) {
	d := s.duration()
	if !s.storeFaults || s.stopped[i] || !s.permit(nil, d+lease, "a replica is on another store") {
		return
	}
	s.changedStore = true
	s.Kill(i)
	if len(s.stopped) == 1 && s.chance(2) {
		s.Disk = testbed.NewDisk(false)
		s.Disk.Set(s.disk)
		s.Start(i)
		return
	}
	s.stopped[i] = true
	s.StartOn(i, s.otherDisk)
	s.after(d, func() {
		s.note("a replica is back on its store")
		s.stopped[i] = false
		s.Kill(i)
		s.Start(i)
	})
}

func (s *sim) freeze(tab *simTab) {
	if d := s.duration(); !tab.frozen && s.permit(tab, d, "freezes") {
		if s.chance(2) { // a page that is only blocked gets no warning
			tab.Client.SetFrozen(true)
		}
		thaw := freeze(s.Cluster, tab.Tab)
		tab.frozen = true
		tab.pauses = append(tab.pauses, [2]time.Time{time.Now(), time.Now().Add(d)})
		s.after(d, func() {
			s.note("%s thaws", tab.name)
			tab.frozen, tab.pauses[len(tab.pauses)-1][1] = false, time.Now()
			tab.Client.SetFrozen(false)
			thaw(s.chance(2))
		})
	}
}

func (s *sim) isolate(tab *simTab) {
	d, outage := s.duration(), pick(s, testbed.Down, testbed.Silent)
	if tab.protected {
		d, outage = s.upTo(lease/2), testbed.Down
	}
	if s.permit(tab, d, "is cut off") {
		s.unplug(tab, outage, d)
	}
}

func (s *sim) cutOffBrowser() {
	d, outage := lease/2+s.duration(), pick(s, testbed.Down, testbed.Silent)
	if s.permit(nil, d+lease/2, "the browser is cut off") {
		for _, tab := range s.tabs {
			s.unplug(tab, outage, d+s.upTo(lease/4))
		}
	}
}

func (s *sim) unplug(tab *simTab, outage testbed.Condition, d time.Duration) {
	tab.outages++
	tab.Set(outage)
	s.after(d, func() {
		if tab.outages--; tab.outages == 0 {
			s.note("%s is back", tab.name)
			tab.Set(testbed.Up)
		}
	})
}

func (s *sim) suspend(tab *simTab) {
	if d := s.duration(); !tab.protected && !tab.frozen && s.permit(tab, d, "is suspended") {
		s.leave(tab)
		tab.Client.Suspend()
		s.after(d, func() { tab.Post(tab.Client.Resume) })
	}
}

func (s *sim) crash(i int) {
	if tab := s.tabs[i]; !tab.protected && !tab.frozen && tab.outages == 0 && s.permit(tab, 0, "crashes") {
		freeze(s.Cluster, tab.Tab)
		s.noteDeath(tab)
		tab.Die()
		pick(s, tab.Socket().Cut, tab.Socket().GoAway, func() { tab.Set(testbed.Silent) })()
		s.open(i)
	}
}

func (s *sim) restart(i int) {
	d, how := s.duration(), pick(s, "stopped", "killed")
	if s.powerCuts && !s.chance(4) {
		how = "without power"
	}
	if s.stopped[i] || !s.permit(nil, d+lease/2, "a replica is "+how) {
		return
	}
	s.stopped[i] = true
	if how == "stopped" {
		s.Stop(i)
	} else {
		s.Kill(i)
	}
	if how == "without power" {
		s.Disk.LosePower()
		s.lostPower = true
	}
	s.after(d, func() {
		s.note("a replica starts")
		s.stopped[i] = false
		s.Start(i)
	})
}

func (s *sim) breakDisk() {
	d, faults, how := s.duration(), s.disk, pick(s, "full", "ambiguous", "slow", "slow to sync", "failing to sync", "behind the time")
	switch how {
	case "full":
		faults.Full = true
	case "ambiguous":
		faults.Ambiguous = true
	case "slow":
		faults.Latency = s.upTo(lease / 40)
	case "slow to sync":
		faults.SyncTime = s.upTo(lease / 40)
	case "failing to sync":
		faults.NoSync = true
	default:
		faults.Skew, s.setClockBack = -time.Minute, true
	}
	if s.diskFault || !s.permit(nil, d, "the store is "+how) {
		return
	}
	s.diskFault = true
	s.Disk.Set(faults)
	s.after(d, func() {
		s.note("the store works")
		s.diskFault = false
		s.Disk.Set(s.disk)
	})
}
