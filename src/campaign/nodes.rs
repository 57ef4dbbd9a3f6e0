//! The nodes and edges of a build's campaigns.
//!
//! A node can only follow nodes that are there already, and campaigns share the machine. So all of
//! them go through each phase before any starts the next.

use super::assembly::Options;
use super::comparisons::{self, ComparisonNodes};
use super::report::Reported;
use crate::base::Result;
use crate::deploy::campaign::{Candidates, LocalCampaign};
use crate::engine::derive::{Cached, Derive};
use crate::engine::graph::Edge::{self, After, Informs, Keyed, OrderOnly};
use crate::engine::graph::{PoolId, Stage, When};
use crate::engine::{Folder, Graph, Node, NodeId, Work};
use crate::plan::pins::Files;
use crate::plan::{Cell, Plan, record};
use crate::project::load::Campaign;
use crate::project::root::Project;
use crate::stages::pin::{Part, Pin, PinNodes};
use crate::stages::*;
use crate::workloads::cells::grade::{self, Grade, Grading, Role};
use crate::workloads::cells::harbor::nodes::{self as image_pins, ImagePins};
use crate::workloads::cells::{harbor::image, run, sandboxes::SandboxContext};
use crate::workloads::speed::{bench, topology};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

/// A campaign in a graph.
pub struct CampaignNodes {
    pub folder: Arc<Folder>,
    pub draft: Arc<Plan>,
    pub pin_nodes: Option<PinNodes>,
    pub plan: NodeId,
    /// The nodes that start servers, each with what it would start. A deployment's may wait for a selection.
    pub launchers: Vec<(NodeId, Arc<Candidates>)>,
    pub scorecard: NodeId,
    pub seal: NodeId,
}

impl CampaignNodes {
    pub fn pins(&self) -> Vec<NodeId> {
        keyed_with_images(self.pin_nodes)
            .into_iter()
            .map(|(node, _)| node)
            .collect()
    }

    /// The nodes that settle what is served, and how.
    pub fn settling_nodes(&self) -> Vec<NodeId> {
        self.pins()
            .into_iter()
            .chain(self.launchers.iter().filter_map(|(_, sites)| sites.select))
            .collect()
    }
}

/// A campaign while its nodes are added.
struct CampaignBuilder {
    folder: Arc<Folder>,
    draft: Arc<Plan>,
    plan: NodeId,
    measured: Option<Measured>,
    /// The results that the audit examines.
    observations: Vec<NodeId>,
    /// What the scorecard counts.
    counted: Vec<NodeId>,
    /// They write to the ledger, which the audit and the scorecard read.
    releases: Vec<NodeId>,
    launchers: Vec<(NodeId, Arc<Candidates>)>,
}

#[derive(Clone)]
struct Measured {
    site: Arc<LocalCampaign>,
    candidates: BTreeMap<String, Arc<LocalCampaign>>,
    pins: PinNodes,
    /// The pin of each Harbor task's image, by `SUITE/TASK`.
    images: BTreeMap<String, NodeId>,
    preflight: NodeId,
    lease: Option<NodeId>,
}

struct Builder<'a> {
    graph: &'a mut Graph,
    options: &'a Options,
    /// Each has room for one.
    leases: PoolId,
    deployments: PoolId,
    processors: PoolId,
    /// For grades so quick that a processor would idle while the next is handed out.
    readers: PoolId,
}

pub fn node(folder: &Folder, name: &str, stage: Stage, work: impl Work) -> Node {
    Node::new(format!("{}:{name}", folder.name), stage, work)
}

pub fn derive(folder: &Arc<Folder>, name: &str, stage: Stage, derive: impl Derive) -> Node {
    node(
        folder,
        name,
        stage,
        Cached::new(folder, name.to_owned(), derive),
    )
}

/// On demand, unless the author excluded its last attempt and so asked for another.
fn unless_excluded(node: Node, folder: &Folder) -> Node {
    if folder.ledger().awaits_replacement(node.stage.name) {
        node
    } else {
        node.on_demand()
    }
}

pub fn edges<'a>(nodes: impl IntoIterator<Item = &'a NodeId>, edge: Edge) -> Vec<(NodeId, Edge)> {
    nodes.into_iter().map(|node| (*node, edge)).collect()
}

fn keyed(pins: Option<PinNodes>) -> Vec<(NodeId, Edge)> {
    let named = |pins: PinNodes| {
        [
            (pins.prepared.unwrap_or(pins.model), "model"),
            (pins.runtime, "runtime"),
            (pins.sandbox, "sandbox"),
        ]
    };
    pins.into_iter()
        .flat_map(named)
        .map(|(node, name)| (node, Keyed(Some(name))))
        .collect()
}

/// For the nodes that read the whole plan.
fn keyed_with_images(pins: Option<PinNodes>) -> Vec<(NodeId, Edge)> {
    [
        keyed(pins),
        edges(&pins.and_then(|pins| pins.images), Informs),
    ]
    .concat()
}

pub fn add_all(
    graph: &mut Graph,
    project: &Project,
    campaigns: Vec<Campaign>,
    options: &Options,
) -> Result<(Vec<CampaignNodes>, Vec<ComparisonNodes>)> {
    let (compared, campaigns): (Vec<_>, Vec<_>) = campaigns
        .into_iter()
        .partition(|it| it.draft.design.compare.is_some());
    let [leases, deployments, processors, readers] = [
        1,
        1,
        crate::base::processors(),
        4 * crate::base::processors(),
    ]
    .map(|size| graph.add_pool(Arc::new(AtomicUsize::new(size))));
    let mut builder = Builder {
        graph,
        options,
        leases,
        deployments,
        processors,
        readers,
    };
    let mut campaigns = campaigns
        .into_iter()
        .map(|campaign| builder.beginning(project, campaign))
        .collect::<Result<Vec<_>>>()?;
    let leases = builder.leases(&mut campaigns);
    campaigns
        .iter_mut()
        .try_for_each(|campaign| builder.measurements(campaign))?;
    for (taken, lease) in leases {
        let restore = builder.graph.add_release(
            taken,
            node(
                &lease.campaigns[0].0.folder,
                "restore",
                lease::RESTORE,
                lease::Restore(lease.clone()),
            ),
        );
        let users = campaigns.iter_mut().filter(|campaign| {
            campaign
                .measured
                .as_ref()
                .is_some_and(|measured| measured.lease == Some(taken))
        });
        users.for_each(|campaign| campaign.releases.push(restore));
    }
    let placed = campaigns
        .into_iter()
        .map(|campaign| builder.ending(project, campaign))
        .collect::<Result<Vec<_>>>()?;
    let add = |comparison| {
        comparisons::add(
            graph,
            project,
            comparison,
            &placed,
            processors,
            options.accepts_drift,
        )
    };
    let compared = compared.into_iter().map(add).collect::<Result<_>>()?;
    Ok((placed, compared))
}

impl Builder<'_> {
    /// The pins, the plan and the preflight.
    fn beginning(&mut self, project: &Project, campaign: Campaign) -> Result<CampaignBuilder> {
        let folder = project.folder(&campaign.draft.campaign)?;
        let is_frozen =
            !record::commitments(&folder.ledger()).is_empty() && self.options.repin.is_empty();
        let sites = campaign.sites(project, &folder, is_frozen);
        let Campaign {
            mut draft,
            mut snapshots,
            lock,
            prepare_inputs,
            ..
        } = campaign;
        crate::project::litter::keep_measured_trees(&mut draft, &mut snapshots, &folder)?;
        let (draft, snapshots, anew) = (
            Arc::new(draft),
            Arc::new(snapshots),
            self.options.repin.contains(&Part::Sandbox),
        );
        let add_images = |sites: &Candidates| {
            image_pins::add(
                self.graph,
                self.processors,
                &sites.base,
                &draft,
                &snapshots,
                anew,
            )
        };
        let ImagePins { each: images, all } = sites.as_ref().map(add_images).unwrap_or_default();
        let pins = sites
            .as_ref()
            .map(|sites| self.pins(&sites.base, prepare_inputs, all));
        let accepts_drift = self.options.accepts_drift;
        let publish = publish::Publish {
            folder: folder.clone(),
            draft: draft.clone(),
            snapshots,
            pins: pins.map(|pins| (pins, lock)),
            accepts_drift,
        };
        let plan = self.graph.add(
            node(&folder, "plan", publish::STAGE, publish),
            keyed_with_images(pins),
        );
        let measured = sites.zip(pins).map(
            |(
                Candidates {
                    base: site,
                    candidates,
                    ..
                },
                pins,
            )| {
                let preflight = preflight::Preflight {
                    site: site.clone(),
                    candidates: candidates.values().cloned().collect(),
                    draft: draft.clone(),
                    pins,
                };
                let preflight = node(&folder, "preflight", preflight::STAGE, preflight).on_demand();
                let preflight = self.graph.add(
                    preflight,
                    [keyed(Some(pins)), edges([&plan], OrderOnly)].concat(),
                );
                Measured {
                    site,
                    candidates,
                    pins,
                    images,
                    preflight,
                    lease: None,
                }
            },
        );
        Ok(CampaignBuilder {
            folder,
            draft,
            plan,
            measured,
            observations: Vec::new(),
            counted: Vec::new(),
            releases: Vec::new(),
            launchers: Vec::new(),
        })
    }

    fn pins(
        &mut self,
        site: &Arc<LocalCampaign>,
        input_files: Files,
        images: Option<NodeId>,
    ) -> PinNodes {
        let [model, runtime, sandbox] = Part::ALL.map(|part| {
            let pin = Pin {
                site: site.clone(),
                part,
                anew: self.options.repin.contains(&part),
            };
            self.graph.add(
                node(
                    &site.folder,
                    &format!("pin/{}", part.name()),
                    pin::STAGE,
                    pin,
                ),
                [],
            )
        });
        let prepared = site.model.prepare.clone().map(|recipe| {
            let prepare = prepare::Prepare {
                site: site.clone(),
                recipe,
                input_files,
                model,
                anew: self.options.repin.contains(&Part::Model),
            };
            self.graph.add(
                node(&site.folder, "prepare", prepare::STAGE, prepare),
                [(model, Keyed(Some("model")))],
            )
        });
        PinNodes {
            model,
            prepared,
            runtime,
            sandbox,
            images,
        }
    }

    /// One lease for all campaigns with the same production. It is taken only after all their preflights.
    fn leases(&mut self, campaigns: &mut [CampaignBuilder]) -> Vec<(NodeId, Arc<lease::Lease>)> {
        let mut waiting: Vec<_> = campaigns
            .iter_mut()
            .filter_map(|campaign| campaign.measured.as_mut())
            .filter(|measured| measured.site.needs_lease)
            .collect();
        let mut leases = Vec::new();
        while let Some(first) = waiting.first().map(|measured| measured.site.clone()) {
            let users: Vec<_> = waiting
                .extract_if(.., |measured| measured.site.production == first.production)
                .collect();
            let lease = Arc::new(lease::Lease {
                campaigns: users
                    .iter()
                    .map(|user| (user.site.clone(), user.preflight))
                    .collect(),
                guardian: None.into(),
            });
            let take = node(
                &first.folder,
                "lease",
                lease::STAGE,
                lease::Take(lease.clone()),
            )
            .on_demand()
            .in_pool(self.leases);
            let taken = self
                .graph
                .add(take, users.iter().map(|user| (user.preflight, After)));
            users.into_iter().for_each(|user| user.lease = Some(taken));
            leases.push((taken, lease));
        }
        leases
    }

    /// The trials, and the node that selects among them.
    fn topology(&mut self, campaign: &mut CampaignBuilder, measured: &Measured) -> Option<NodeId> {
        let (folder, topology) = (&campaign.folder, campaign.draft.design.topology.clone()?);
        let needs = [
            keyed(Some(measured.pins)),
            edges(
                [measured.preflight].iter().chain(&measured.lease),
                OrderOnly,
            ),
        ]
        .concat();
        let mut trials = Vec::new();
        for (candidate, site) in &measured.candidates {
            let trial = topology::Trial {
                site: site.clone(),
                candidate: candidate.clone(),
                rule: topology.rule,
                preflight: measured.preflight,
            };
            let trial = self.graph.add(
                node(
                    folder,
                    &topology::trial_node(candidate),
                    topology::TRIAL,
                    trial,
                )
                .in_pool(self.deployments),
                needs.clone(),
            );
            campaign.launchers.push((
                trial,
                Arc::new(Candidates {
                    base: site.clone(),
                    candidates: BTreeMap::new(),
                    select: None,
                }),
            ));
            trials.push(trial);
        }
        let select = derive(
            folder,
            topology::NODE,
            topology::SELECT,
            topology::Select {
                folder: folder.clone(),
                topology,
                pins: PinNodes {
                    images: None,
                    ..measured.pins
                },
            },
        );
        let select = self.graph.add(
            select,
            [keyed(Some(measured.pins)), edges(&trials, Keyed(None))].concat(),
        );
        campaign.observations.extend(trials);
        campaign.counted.push(select);
        Some(select)
    }

    fn measurements(&mut self, campaign: &mut CampaignBuilder) -> Result<()> {
        let Some(measured) = campaign.measured.clone() else {
            return Ok(());
        };
        let select = self.topology(campaign, &measured);
        let Measured {
            site,
            candidates,
            pins,
            images,
            preflight,
            lease,
        } = measured;
        let (folder, draft) = (campaign.folder.clone(), campaign.draft.clone());
        let sites = Arc::new(Candidates {
            base: site.clone(),
            candidates,
            select,
        });
        let sources = |needs: &[NodeId]| {
            [
                keyed(Some(pins)),
                edges(&select, Informs),
                edges(needs, OrderOnly),
            ]
            .concat()
        };

        let (record, capacity) = (deploy::Record::default(), Arc::new(AtomicUsize::new(1)));
        let slots = self.graph.add_pool(capacity.clone());
        let deploy = node(
            &folder,
            deploy::NODE,
            deploy::STAGE,
            deploy::Deploy {
                sites: sites.clone(),
                preflight,
                record: record.clone(),
                capacity,
            },
        );
        let deploy = self.graph.add(
            unless_excluded(deploy, &folder).in_pool(self.deployments),
            sources(&[preflight].into_iter().chain(lease).collect::<Vec<_>>()),
        );
        let warmup = node(
            &folder,
            warmup::NODE,
            warmup::STAGE,
            warmup::Warmup {
                sites: sites.clone(),
                deploy,
            },
        );
        let warmup = self
            .graph
            .add(unless_excluded(warmup, &folder), sources(&[deploy]));
        let served = sources(&[deploy, warmup]);
        campaign.launchers.push((deploy, sites.clone()));

        for (name, load) in draft.design.bench.iter().flat_map(|bench| bench.loads()) {
            let bench = node(
                &folder,
                &name,
                bench::STAGE,
                bench::Bench {
                    sites: sites.clone(),
                    node: name.clone(),
                    load,
                    warmup,
                },
            )
            .in_pool(slots);
            let when = if self.options.suites.is_empty() {
                When::Stale
            } else {
                When::Later
            };
            campaign.observations.push(self.graph.add(
                Node {
                    alone: true,
                    when,
                    ..bench
                },
                served.clone(),
            ));
        }
        let (frozen, room) = (
            record::frozen_graders(&folder, &draft)?,
            Arc::new(SandboxContext::of(&site)),
        );
        let mut runs = std::collections::HashMap::new();
        for cell in draft.design.cells() {
            let foundation = cell
                .foundation_node()
                .and_then(|node| runs.get(&node).copied());
            let run = node(
                &folder,
                &cell.run_node(),
                run::STAGE,
                run::Run {
                    sites: sites.clone(),
                    cell: cell.clone(),
                    warmup,
                    foundation,
                },
            )
            .in_pool(slots);
            // Earlier cohorts first, and within one a whole replicate of every task before the next.
            let cohort = draft.design.suites[&*cell.suite]
                .cohorts
                .partition_point(|n| *n < cell.replicate);
            let (priority, when) = (
                ((cohort as u64) << 32) | u64::from(cell.replicate),
                if self.is_for_later(&cell) {
                    When::Later
                } else {
                    When::Stale
                },
            );
            let image = edges(images.get(&cell.task_id()), Keyed(Some(image::INPUT)));
            let run = self.graph.add(
                Node {
                    priority,
                    when,
                    ..run
                },
                [served.clone(), edges(&foundation, Informs), image].concat(),
            );
            runs.insert(cell.run_node(), run);
            campaign.observations.push(run);
            self.grades(
                campaign,
                Grading::all_of(&cell, &draft, &frozen),
                &room,
                [run, pins.sandbox],
            );
        }
        let stage = if lease.is_some() {
            deploy::UNDEPLOY
        } else {
            lease::RESTORE
        };
        campaign.releases.push(self.graph.add_release(
            deploy,
            node(&folder, stage.name, stage, deploy::Undeploy { record }),
        ));
        Ok(())
    }

    fn is_for_later(&self, cell: &Cell) -> bool {
        let Options { cohort, suites, .. } = self.options;
        cohort.is_some_and(|n| cell.replicate > n)
            || !(suites.is_empty() || suites.iter().any(|suite| **suite == *cell.suite))
    }

    fn grades(
        &mut self,
        campaign: &mut CampaignBuilder,
        gradings: Vec<Grading>,
        room: &Arc<SandboxContext>,
        [run, sandbox]: [NodeId; 2],
    ) {
        let decider = gradings
            .iter()
            .rposition(|grading| !matches!(grading.role, Role::Frozen));
        let raw = campaign.counted.len();
        for (index, grading) in gradings.into_iter().enumerate() {
            let mut sources = vec![
                (run, Keyed(Some(grade::RECEIPT_INPUT))),
                (campaign.plan, OrderOnly),
            ];
            sources.extend(
                grading
                    .grader
                    .runs_programs()
                    .then_some((sandbox, Keyed(Some(grade::SANDBOX_INPUT)))),
            );
            if matches!(grading.role, Role::Correction(_)) {
                sources.push((campaign.counted[raw], Keyed(Some(grade::RAW_GRADE_INPUT))));
            }
            let (name, stage) = (grading.node(), grading.stage());
            let grade = Grade {
                folder: campaign.folder.clone(),
                room: room.clone(),
                grading,
                run,
                sandbox,
                decides: decider == Some(index),
            };
            let pool = if grade.is_costly() {
                self.processors
            } else {
                self.readers
            };
            campaign.counted.push(self.graph.add(
                derive(&campaign.folder, &name, stage, grade).in_pool(pool),
                sources,
            ));
        }
    }

    /// The audit, the scorecard, the steps, the claims, the report and the seal.
    fn ending(&mut self, project: &Project, campaign: CampaignBuilder) -> Result<CampaignNodes> {
        let CampaignBuilder {
            folder,
            draft,
            plan,
            measured,
            observations,
            counted,
            releases,
            launchers,
        } = campaign;
        let pins = measured.map(|measured| measured.pins);
        let audit = derive(
            &folder,
            audit::NODE,
            audit::STAGE,
            audit::Audit {
                folder: folder.clone(),
                draft: draft.clone(),
                pins,
                plan,
            },
        );
        let sources = [
            keyed_with_images(pins),
            edges(&observations, Keyed(None)),
            edges(&releases, After),
            edges([&plan], OrderOnly),
        ];
        let audit = self.graph.add(
            Node {
                partial: true,
                ..audit
            },
            sources.concat(),
        );
        let scorecard = derive(
            &folder,
            scorecard::NODE,
            scorecard::STAGE,
            scorecard::Count {
                folder: folder.clone(),
                plan,
            },
        );
        let scorecard = self.graph.add(
            Node {
                partial: true,
                ..scorecard
            },
            edges([plan, audit].iter().chain(&counted), Keyed(None)),
        );
        let mut steps = BTreeMap::new();
        for (name, step) in crate::plan::in_order(&draft.steps, |step| step.earlier_steps()) {
            let (sandbox, earlier) = (
                pins.map(|pins| pins.sandbox),
                step.earlier_steps()
                    .into_iter()
                    .filter_map(|name| steps.get(name)),
            );
            let sources = [
                edges(earlier.chain([&scorecard]), Informs),
                edges(&sandbox, Keyed(Some(grade::SANDBOX_INPUT))),
            ]
            .concat();
            let run = step::Run {
                folder: folder.clone(),
                room: project.room(),
                name: name.clone(),
                step: step.clone(),
                sandbox,
            };
            steps.insert(
                name.as_str(),
                self.graph.add(
                    derive(&folder, &step::node(name), step::STAGE, run).in_pool(self.processors),
                    sources,
                ),
            );
        }
        let mut outputs: Vec<_> = steps.values().copied().chain([scorecard]).collect();
        if !draft.claims.is_empty() || !claims::published_ids(&folder)?.is_empty() {
            let claims = derive(
                &folder,
                claims::NODE,
                claims::STAGE,
                claims::Claims {
                    folder: folder.clone(),
                    plan,
                },
            );
            outputs.push(
                self.graph.add(
                    claims,
                    [
                        edges(&[plan, scorecard], Keyed(None)),
                        edges(steps.values(), Informs),
                    ]
                    .concat(),
                ),
            );
        }
        let results = [&observations[..], &counted];
        let reported = Reported {
            folder: &folder,
            draft: &draft,
            plan,
            scorecard,
            results,
            outputs: &outputs,
        };
        outputs.push(super::report::add(self.graph, self.processors, reported));
        let seal = self.graph.add(
            node(
                &folder,
                "seal",
                seal::STAGE,
                seal::Seal {
                    folder: folder.clone(),
                    plan,
                    max_in_git: project.max_in_git()?,
                },
            ),
            edges(&outputs, Keyed(None)),
        );
        Ok(CampaignNodes {
            folder,
            draft,
            pin_nodes: pins,
            plan,
            launchers,
            scorecard,
            seal,
        })
    }
}
