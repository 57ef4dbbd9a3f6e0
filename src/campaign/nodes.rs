//! The nodes and edges of a build's campaigns.
//!
//! A node can only follow nodes that are there already, and campaigns share the machine. So all of
//! them go through each phase before any starts the next.

use super::report::{self, Reported};
use crate::base::Result;
use crate::deploy::campaign::{Candidates, LocalCampaign};
use crate::deploy::pins::PinNodes;
use crate::deploy::preflight::PreflightResult;
use crate::deploy::prober;
use crate::engine::graph::Edge::{self, After, Informs, Keyed, OrderOnly};
use crate::engine::graph::PoolId;
use crate::engine::nodes::{derive, edges, node};
use crate::engine::{Folder, Graph, Node, NodeId, Output};
use crate::plan::pins::Files;
use crate::plan::{Plan, in_order, record};
use crate::project::litter;
use crate::project::load::Campaign;
use crate::project::root::Project;
use crate::results::scorecard::Scorecard;
use crate::stages::pin::{self, Part, Pin};
use crate::stages::{
    audit, claims, deploy, lease, preflight, prepare, publish, scorecard, seal, step, warmup,
};
use crate::workloads::cells::{ImagePins, add_image_pins, grade};
use crate::workloads::items::ask_node::Ask;
use crate::workloads::speed::topology;
use crate::workloads::workload::{AddedNodes, Served};
use crate::{cluster, workloads};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

#[derive(Default)]
pub struct Options {
    /// Cells with a higher replicate are left for later.
    pub cohort: Option<u32>,
    /// If there are any, cells of other suites are left for later.
    pub suites: Vec<String>,
    pub repin: Vec<Part>,
    pub accepts_drift: bool,
}

/// A campaign in a graph.
pub struct CampaignNodes {
    pub folder: Arc<Folder>,
    pub unpinned_plan: Arc<Plan>,
    pub pin_nodes: Option<PinNodes>,
    pub plan: Output<Plan>,
    /// The nodes that start servers, each with what it would start. A deployment's may wait for a
    /// selection.
    pub launchers: Vec<(NodeId, Arc<Candidates>)>,
    /// The nodes that ask data sets, each with its work.
    pub asks: Vec<(NodeId, Ask)>,
    pub scorecard: Output<Scorecard>,
    pub seal: NodeId,
}

impl CampaignNodes {
    pub fn pins(&self) -> Vec<NodeId> {
        pin_edges(self.pin_nodes)
            .into_iter()
            .map(|(node, _)| node)
            .collect()
    }

    /// The nodes that settle what is served, and how.
    pub fn settling_nodes(&self) -> Vec<NodeId> {
        let selections = self
            .launchers
            .iter()
            .filter_map(|(_, candidates)| candidates.select);
        self.pins().into_iter().chain(selections).collect()
    }
}

/// A campaign while its nodes are added.
struct CampaignBuilder {
    folder: Arc<Folder>,
    unpinned_plan: Arc<Plan>,
    plan: Output<Plan>,
    /// Absent for an imported campaign.
    measured: Option<Measured>,
    added: AddedNodes,
    /// They write to the ledger, which the audit and the scorecard read.
    releases: Vec<NodeId>,
    launchers: Vec<(NodeId, Arc<Candidates>)>,
}

impl CampaignBuilder {
    fn lease(&self) -> Option<NodeId> {
        self.measured.as_ref()?.lease
    }
}

#[derive(Clone)]
struct Measured {
    base: Arc<LocalCampaign>,
    candidates: BTreeMap<String, Arc<LocalCampaign>>,
    pins: PinNodes,
    /// The pin of each task's own image, by `SUITE/TASK`.
    images: BTreeMap<String, NodeId>,
    preflight: Output<PreflightResult>,
    lease: Option<NodeId>,
}

impl Measured {
    /// What must have succeeded before a server starts.
    fn before_serving(&self) -> Vec<(NodeId, Edge)> {
        let mut sources = vec![(self.preflight.id(), OrderOnly)];
        if let Some(lease) = self.lease {
            sources.push((lease, OrderOnly));
        }
        sources
    }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    project: &'a Project,
    options: &'a Options,
    /// Each has room for one.
    leases: PoolId,
    deployments: PoolId,
    processors: PoolId,
    readers: PoolId,
}

/// On demand, unless the author excluded its last attempt and so asked for another.
fn unless_excluded(node: Node, folder: &Folder) -> Node {
    if folder.ledger().awaits_replacement(node.stage.name) {
        node
    } else {
        node.on_demand()
    }
}

/// For the nodes that read the whole plan.
fn pin_edges(pins: Option<PinNodes>) -> Vec<(NodeId, Edge)> {
    pins.map(|pins| pins.keyed_with_images())
        .unwrap_or_default()
}

/// Returns the campaigns' nodes, and the pool of processors.
pub fn add_all(
    graph: &mut Graph,
    project: &Project,
    campaigns: Vec<Campaign>,
    options: &Options,
) -> Result<(Vec<CampaignNodes>, PoolId)> {
    let mut pool = |size| graph.add_pool(Arc::new(AtomicUsize::new(size)));
    let leases = pool(1);
    let deployments = pool(1);
    let processors = pool(crate::base::processors());
    let readers = pool(4 * crate::base::processors());
    let mut builder = Builder {
        graph,
        project,
        options,
        leases,
        deployments,
        processors,
        readers,
    };

    let mut begun = Vec::new();
    for campaign in campaigns {
        begun.push(builder.add_beginning(campaign)?);
    }
    let leases = builder.add_leases(&mut begun);
    for campaign in &mut begun {
        builder.add_measurements(campaign)?;
    }
    for (taken, lease) in leases {
        builder.add_restore(taken, lease, &mut begun);
    }

    let mut whole = Vec::new();
    for campaign in begun {
        whole.push(builder.add_ending(campaign)?);
    }
    Ok((whole, processors))
}

impl Builder<'_> {
    /// The pins, the plan and the preflight.
    fn add_beginning(&mut self, campaign: Campaign) -> Result<CampaignBuilder> {
        let folder = self.project.folder(&campaign.unpinned_plan.campaign)?;
        let is_frozen =
            !record::commitments(&folder.ledger()).is_empty() && self.options.repin.is_empty();
        let candidates = campaign.candidates(self.project, &folder, is_frozen);
        let Campaign {
            mut unpinned_plan,
            mut snapshots,
            lock,
            prepare_inputs,
            ..
        } = campaign;
        litter::keep_measured_trees(&mut unpinned_plan, &mut snapshots, &folder)?;
        let unpinned_plan = Arc::new(unpinned_plan);
        let snapshots = Arc::new(snapshots);

        let mut images = ImagePins::default();
        let mut pins = None;
        if let Some(candidates) = &candidates {
            let anew = self.options.repin.contains(&Part::Sandbox);
            images = add_image_pins(
                self.graph,
                self.processors,
                &candidates.base,
                &unpinned_plan,
                &snapshots,
                anew,
            );
            pins = Some(self.add_pins(&candidates.base, prepare_inputs, &images));
        }

        let publish = publish::Publish {
            folder: folder.clone(),
            unpinned_plan: unpinned_plan.clone(),
            snapshots,
            pins: pins.map(|pins| (pins, lock)),
            accepts_drift: self.options.accepts_drift,
        };
        let plan = self.graph.add_output(
            node(&folder, "plan", publish::STAGE, publish),
            pin_edges(pins),
        );

        let mut measured = None;
        if let Some((candidates, pins)) = candidates.zip(pins) {
            let preflight = self.add_preflight(&candidates, &unpinned_plan, pins, plan);
            measured = Some(Measured {
                base: candidates.base,
                candidates: candidates.candidates,
                pins,
                images: images.each,
                preflight,
                lease: None,
            });
        }
        Ok(CampaignBuilder {
            folder,
            unpinned_plan,
            plan,
            measured,
            added: AddedNodes::default(),
            releases: Vec::new(),
            launchers: Vec::new(),
        })
    }

    fn add_pin<T>(&mut self, local: &Arc<LocalCampaign>, part: Part) -> Output<T> {
        let work = Pin {
            campaign: local.clone(),
            part,
            anew: self.options.repin.contains(&part),
        };
        let name = format!("pin/{}", part.name());
        self.graph
            .add_output(node(&local.folder, &name, pin::STAGE, work), [])
    }

    fn add_pins(
        &mut self,
        local: &Arc<LocalCampaign>,
        input_files: Files,
        images: &ImagePins,
    ) -> PinNodes {
        let model = self.add_pin(local, Part::Model);
        let runtime = self.add_pin(local, Part::Runtime);
        let sandbox = self.add_pin(local, Part::Sandbox);

        let mut prepared = None;
        if let Some(recipe) = local.model.prepare.clone() {
            let work = prepare::Prepare {
                campaign: local.clone(),
                recipe,
                input_files,
                model,
                anew: self.options.repin.contains(&Part::Model),
            };
            let prepare = node(&local.folder, "prepare", prepare::STAGE, work);
            prepared = Some(
                self.graph
                    .add_output(prepare, [(model.id(), Keyed(Some("model")))]),
            );
        }
        PinNodes {
            model,
            prepared,
            runtime,
            sandbox,
            images: images.all,
        }
    }

    fn add_preflight(
        &mut self,
        candidates: &Candidates,
        unpinned_plan: &Arc<Plan>,
        pins: PinNodes,
        plan: Output<Plan>,
    ) -> Output<PreflightResult> {
        let work = preflight::Preflight {
            campaign: candidates.base.clone(),
            candidates: candidates.candidates.values().cloned().collect(),
            unpinned_plan: unpinned_plan.clone(),
            pins,
        };
        let preflight = node(&candidates.base.folder, "preflight", preflight::STAGE, work);
        let mut sources = pins.keyed();
        sources.push((plan.id(), OrderOnly));
        self.graph.add_output(preflight.on_demand(), sources)
    }

    /// One lease for all campaigns with the same production. It is taken only after all their
    /// preflights.
    fn add_leases(
        &mut self,
        campaigns: &mut [CampaignBuilder],
    ) -> Vec<(NodeId, Arc<lease::Lease>)> {
        let mut waiting: Vec<_> = campaigns
            .iter_mut()
            .filter_map(|campaign| campaign.measured.as_mut())
            .filter(|measured| measured.base.needs_lease)
            .collect();
        let mut leases = Vec::new();
        while let Some(first) = waiting.first().map(|measured| measured.base.clone()) {
            let users: Vec<_> = waiting
                .extract_if(.., |measured| measured.base.production == first.production)
                .collect();
            let lease = Arc::new(lease::Lease {
                campaigns: users
                    .iter()
                    .map(|user| (user.base.clone(), user.preflight))
                    .collect(),
                guardian: None.into(),
            });

            let take = node(
                &first.folder,
                "lease",
                lease::STAGE,
                lease::Take(lease.clone()),
            );
            let preflights = users.iter().map(|user| (user.preflight.id(), After));
            let taken = self
                .graph
                .add(take.on_demand().in_pool(self.leases), preflights);
            for user in users {
                user.lease = Some(taken);
            }
            leases.push((taken, lease));
        }
        leases
    }

    fn add_restore(
        &mut self,
        taken: NodeId,
        lease: Arc<lease::Lease>,
        campaigns: &mut [CampaignBuilder],
    ) {
        let folder = lease.campaigns[0].0.folder.clone();
        let restore = node(&folder, "restore", lease::RESTORE, lease::Restore(lease));
        let restore = self.graph.add_release(taken, restore);
        for campaign in campaigns {
            if campaign.lease() == Some(taken) {
                campaign.releases.push(restore);
            }
        }
    }

    /// The trials, and the node that selects among them.
    fn add_topology(
        &mut self,
        campaign: &mut CampaignBuilder,
        measured: &Measured,
    ) -> Option<NodeId> {
        let topology = campaign.unpinned_plan.design.topology.clone()?;
        let folder = &campaign.folder;
        let sources = [measured.pins.keyed(), measured.before_serving()].concat();

        let mut trials = Vec::new();
        for (candidate, local) in &measured.candidates {
            let work = topology::Trial {
                campaign: local.clone(),
                candidate: candidate.clone(),
                rule: topology.rule,
                preflight: measured.preflight,
                platform_for: cluster::platform_for,
            };
            let trial = node(
                folder,
                &topology::trial_node(candidate),
                topology::TRIAL,
                work,
            );
            let trial = self
                .graph
                .add(trial.in_pool(self.deployments), sources.clone());
            let only_this = Candidates {
                base: local.clone(),
                candidates: BTreeMap::new(),
                select: None,
            };
            campaign.launchers.push((trial, Arc::new(only_this)));
            trials.push(trial);
        }

        let work = topology::Select {
            folder: folder.clone(),
            topology,
            pins: PinNodes {
                images: None,
                ..measured.pins
            },
        };
        let select = derive(folder, topology::NODE, topology::SELECT, work);
        let sources = [measured.pins.keyed(), edges(trials.clone(), Keyed(None))].concat();
        let select = self.graph.add(select, sources);
        campaign.added.observations.extend(trials);
        campaign.added.counted.push(select);
        Some(select)
    }

    /// The deployment, its probes, each workload's nodes, and the node that stops the servers.
    fn add_measurements(&mut self, campaign: &mut CampaignBuilder) -> Result<()> {
        let Some(measured) = campaign.measured.clone() else {
            return Ok(());
        };
        let select = self.add_topology(campaign, &measured);
        let folder = &campaign.folder;
        let candidates = Arc::new(Candidates {
            base: measured.base.clone(),
            candidates: measured.candidates.clone(),
            select,
        });
        let mut sources = [measured.pins.keyed(), edges(select, Informs)].concat();

        let record = deploy::OpenedSlot::default();
        let capacity = Arc::new(AtomicUsize::new(1));
        let slots = self.graph.add_pool(capacity.clone());
        let work = deploy::Deploy {
            candidates: candidates.clone(),
            preflight: measured.preflight,
            record: record.clone(),
            capacity,
        };
        let deploy = unless_excluded(
            node(folder, crate::deploy::NODE, deploy::STAGE, work),
            folder,
        );
        let deploy = self.graph.add_output(
            deploy.in_pool(self.deployments),
            [sources.clone(), measured.before_serving()].concat(),
        );
        campaign.launchers.push((deploy.id(), candidates.clone()));
        sources.push((deploy.id(), OrderOnly));

        let work = warmup::Warmup {
            candidates: candidates.clone(),
            deploy,
        };
        let warmup = unless_excluded(node(folder, prober::NODE, prober::STAGE, work), folder);
        let warmup = self.graph.add_output(warmup, sources.clone());
        sources.push((warmup.id(), OrderOnly));

        let served = Served {
            candidates,
            unpinned_plan: &campaign.unpinned_plan,
            plan: campaign.plan,
            pins: measured.pins,
            images: &measured.images,
            warmup,
            sources,
            slots,
            processors: self.processors,
            readers: self.readers,
            runner_for: cluster::runner_for,
            only_cohort: self.options.cohort,
            only_suites: &self.options.suites,
        };
        for workload in workloads::ALL {
            workload.add_nodes(self.graph, &served, &mut campaign.added)?;
        }

        let stage = if measured.lease.is_some() {
            deploy::UNDEPLOY
        } else {
            lease::RESTORE
        };
        let undeploy = node(folder, stage.name, stage, deploy::Undeploy { record });
        campaign
            .releases
            .push(self.graph.add_release(deploy.id(), undeploy));
        Ok(())
    }

    /// The audit, and the scorecard after it.
    fn add_scorecard(
        &mut self,
        campaign: &CampaignBuilder,
        pins: Option<PinNodes>,
    ) -> Output<Scorecard> {
        let CampaignBuilder { folder, added, .. } = campaign;
        let plan = campaign.plan;

        let work = audit::Audit {
            folder: folder.clone(),
            unpinned_plan: campaign.unpinned_plan.clone(),
            pins,
            plan,
        };
        let audit = derive(folder, audit::NODE, audit::STAGE, work);
        let mut sources = pin_edges(pins);
        sources.extend(edges(added.observations.iter().copied(), Keyed(None)));
        sources.extend(edges(added.asks.iter().map(|(ask, _)| *ask), Informs));
        sources.extend(edges(campaign.releases.iter().copied(), After));
        sources.push((plan.id(), OrderOnly));
        let audit = self.graph.add(
            Node {
                partial: true,
                ..audit
            },
            sources,
        );

        let work = scorecard::Count {
            folder: folder.clone(),
            plan,
        };
        let scorecard = derive(folder, scorecard::NODE, scorecard::STAGE, work);
        let counted = [plan.id(), audit]
            .into_iter()
            .chain(added.counted.iter().copied());
        self.graph.add_output(
            Node {
                partial: true,
                ..scorecard
            },
            edges(counted, Keyed(None)),
        )
    }

    /// The pipeline's own stages, in the order of their names.
    fn add_steps(
        &mut self,
        campaign: &CampaignBuilder,
        pins: Option<PinNodes>,
        scorecard: NodeId,
    ) -> Vec<NodeId> {
        let sandbox = pins.map(|pins| pins.sandbox);
        let mut steps = BTreeMap::new();
        for (name, step) in in_order(&campaign.unpinned_plan.steps, |step| step.earlier_steps()) {
            let earlier = step
                .earlier_steps()
                .into_iter()
                .filter_map(|name| steps.get(name).copied());
            let mut sources = edges(earlier.chain([scorecard]), Informs);
            if let Some(sandbox) = sandbox {
                sources.push((sandbox.id(), Keyed(Some(grade::SANDBOX_INPUT))));
            }

            let work = step::Run {
                folder: campaign.folder.clone(),
                sandbox_context: self.project.sandbox_context(),
                name: name.clone(),
                step: step.clone(),
                sandbox,
            };
            let step = derive(&campaign.folder, &step::node(name), step::STAGE, work);
            steps.insert(
                name.as_str(),
                self.graph.add(step.in_pool(self.processors), sources),
            );
        }
        steps.into_values().collect()
    }

    /// The audit, the scorecard, the steps, the claims, the report and the seal.
    fn add_ending(&mut self, campaign: CampaignBuilder) -> Result<CampaignNodes> {
        let pins = campaign.measured.as_ref().map(|measured| measured.pins);
        let scorecard = self.add_scorecard(&campaign, pins);
        let steps = self.add_steps(&campaign, pins, scorecard.id());
        let CampaignBuilder {
            folder,
            unpinned_plan,
            plan,
            added,
            launchers,
            ..
        } = campaign;

        let mut outputs = steps.clone();
        outputs.push(scorecard.id());
        if !unpinned_plan.claims.is_empty() || !claims::published_ids(&folder)?.is_empty() {
            let work = claims::Claims {
                folder: folder.clone(),
                plan,
            };
            let sources = [
                edges([plan.id(), scorecard.id()], Keyed(None)),
                edges(steps, Informs),
            ]
            .concat();
            outputs.push(
                self.graph
                    .add(derive(&folder, claims::NODE, claims::STAGE, work), sources),
            );
        }

        let reported = Reported {
            folder: &folder,
            unpinned_plan: &unpinned_plan,
            plan,
            scorecard,
            results: [&added.observations, &added.counted],
            outputs: &outputs,
        };
        outputs.push(report::add(self.graph, self.processors, reported)?);

        let work = seal::Seal {
            folder: folder.clone(),
            plan,
            max_in_git: self.project.max_in_git()?,
        };
        let seal = self.graph.add(
            node(&folder, "seal", seal::STAGE, work),
            edges(outputs, Keyed(None)),
        );
        Ok(CampaignNodes {
            folder,
            unpinned_plan,
            pin_nodes: pins,
            plan,
            launchers,
            asks: added.asks,
            scorecard,
            seal,
        })
    }
}
